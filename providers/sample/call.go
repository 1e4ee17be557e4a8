package sample

import "slices"

// Call is a read that an adapter depends on. Its texts go into the report, so they must be constants.
//
// A field is named by its path, in any letter case, with [] for each item of a list: "status.conditions[].type".
type Call struct {
	// Title says what is read, such as "The list of backups".
	Title string
	// Path has braces around each segment that varies, and no query: "/clusters/{name}/backups".
	Path string

	// Records is the path of the records in the answer, such as "items[]". The paths below start there.
	Records string
	// MayOmit allows an answer to leave out the list of records when it is empty.
	MayOmit bool
	// Needs are the fields that every record has.
	Needs []string
	// Uses are the fields that matter, but that a record may lack. The result says so if no record had one.
	Uses   []string
	Values Values
	// Types describes the fields of a record that is decoded into a map. No path may lead into a map of users' keys.
	Types map[string]Type

	// Unsampled says why the call may not have been made, such as "No backup was found."
	Unsampled string
	// Without says what happens without the call, if the adapter can work without it.
	Without string
}

// Values says for each enumerated field, such as a status, whether the adapter knows a value.
type Values map[string]func(value string) bool

// OneOf knows the values given.
func OneOf(known ...string) func(string) bool {
	return func(value string) bool { return slices.Contains(known, value) }
}

// KeyOf knows the keys of one of the adapter's tables.
func KeyOf[V any](table map[string]V) func(string) bool {
	return func(value string) bool {
		_, known := table[value]
		return known
	}
}

// Package filters declares how each list can be narrowed and sorted, once for its page,
// its export, the API and the command line.
//
// A filter is a string field with a query tag, which names its parameter, and a doc tag,
// which describes it in the OpenAPI document and in the command's help:
//
//	Zone string `query:"zone" doc:"Only those in this zone."`
//
// To add one, declare it in the list's struct and give the list's query in the store its condition.
// Clean trims each value and puts it in lower case, unless the field is tagged case:"keep".
package filters

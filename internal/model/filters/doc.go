// Package filters says how each list can be narrowed and sorted.
package filters

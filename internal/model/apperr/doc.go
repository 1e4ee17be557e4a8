// Package apperr is the errors that are fit to show to a person.
package apperr

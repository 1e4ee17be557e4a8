// Package lists has paging, and the lists that people save.
package lists

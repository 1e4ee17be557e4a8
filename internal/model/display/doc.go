// Package display describes what a provider shows beyond the inventory: panels, tables and trees.
package display

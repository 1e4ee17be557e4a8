// Package history describes the audit log, and clusters that are gone.
package history

// Package policies has the rules for changes: approvals, protection, quotas, windows and freezes.
package policies

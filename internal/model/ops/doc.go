// Package ops describes a change, from its plan to the end of its operation.
package ops

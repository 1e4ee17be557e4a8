// Package auth says who is calling, and decides what they may do.
package auth

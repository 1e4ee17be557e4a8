// Package faults drives the real binary against every provider's simulator while things go wrong, and then
// holds the writes that the providers received against Watchbill's history. docs/testing-faults.md says how to run it.
package faults

// Package faults drives a Watchbill process against every provider's simulator while things go wrong, and then
// compares the writes that the providers received with Watchbill's history. docs/testing-faults.md says how to run it.
package faults

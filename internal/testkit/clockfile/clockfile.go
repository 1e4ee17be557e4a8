// Package clockfile lets a test move the clock of another process, through a file that holds an offset.
package clockfile

import (
	"os"
	"time"
)

// Clock returns the real time plus the offset that the file holds at that moment.
func Clock(path string) func() time.Time {
	return func() time.Time {
		text, _ := os.ReadFile(path) // no file is no offset
		offset, _ := time.ParseDuration(string(text))
		return time.Now().Add(offset)
	}
}

// Set replaces the offset in one step, so that no reader sees half of it.
func Set(path string, offset time.Duration) error {
	if err := os.WriteFile(path+".new", []byte(offset.String()), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

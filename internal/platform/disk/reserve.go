package disk

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"syscall"
)

const (
	// reserveSize is several times what a start writes.
	reserveSize = 2 << 20
	// nearlyFull is less than a start can be sure to get by with.
	nearlyFull = 512 << 10
)

// IsFull reports whether the disk that holds dir has next to no room.
func IsFull(dir string) bool { return hasLessThan(dir, nearlyFull) }

func hasLessThan(dir string, bytes uint64) bool {
	var stat syscall.Statfs_t
	return syscall.Statfs(dir, &stat) == nil && stat.Blocks > 0 && stat.Bavail*uint64(stat.Bsize) < bytes
}

// Reserve sets room aside in a file, which can be removed when the disk is full. It does nothing
// if the file is there, or if the room is needed now.
func Reserve(path string) error {
	if _, err := os.Stat(path); err == nil || hasLessThan(filepath.Dir(path), 4*reserveSize) {
		return nil
	}
	filling := make([]byte, reserveSize)
	_, _ = rand.Read(filling) // never fails; zeros would take no room on a disk that compresses
	return Write(path, filling)
}

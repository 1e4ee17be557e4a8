package providers

import (
	"context"

	"example.com/watchbill/internal/model/fleet"
)

// Recycler is a provider that keeps deleted clusters for a while.
type Recycler interface {
	// RecycleBin lists those of every team.
	RecycleBin(ctx context.Context) (fleet.RecycleBin, error)
}

package notify

import (
	"context"
	"errors"
)

// Deliver gives each destination what is due, as one round of Run does.
func (s *Service) Deliver(ctx context.Context) (err error) {
	for _, o := range s.senders {
		_, failure := s.deliver(ctx, o)
		err = errors.Join(err, failure)
	}
	return err
}

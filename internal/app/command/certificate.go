package command

import (
	"crypto/tls"
	"fmt"
	"os"
	"sync"
	"time"

	"example.com/watchbill/internal/app/config"
)

// certificate follows its files, so that a renewed one is served without a restart.
type certificate struct {
	files config.TLS

	mu       sync.Mutex
	loaded   *tls.Certificate
	modified time.Time
}

// current keeps the last good pair while the files are being replaced.
func (c *certificate) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	info, err := os.Stat(c.files.CertFile)
	if err == nil && !info.ModTime().Equal(c.modified) || c.loaded == nil {
		var pair tls.Certificate
		if pair, err = tls.LoadX509KeyPair(c.files.CertFile, c.files.KeyFile); err == nil && info != nil {
			c.loaded, c.modified = &pair, info.ModTime()
		}
	}
	if c.loaded == nil {
		return nil, fmt.Errorf("tls: %w", err)
	}
	return c.loaded, nil
}

package kiosk

import (
	"crypto/rand"
	"maps"
	"strings"
	"sync"
	"time"
	"unicode"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/store"
)

const (
	// codeLife is how long a code outlasts its screen's last look.
	codeLife = 30 * time.Second
	// Anyone may ask for a code, so the number of them is bounded.
	maxWaiting           = 2000
	maxWaitingPerNetwork = 50
)

// pendingPairings holds the screens that show a code. It is in memory: after a restart they show new ones.
type pendingPairings struct {
	mu      sync.Mutex
	screens map[store.SecretHash]*pendingScreen
}

type pendingScreen struct {
	code, from string
	seen       time.Time
}

func (w *pendingPairings) forgetOld(now time.Time) {
	maps.DeleteFunc(w.screens, func(_ store.SecretHash, s *pendingScreen) bool { return now.Sub(s.seen) > codeLife })
}

func (w *pendingPairings) codeFor(hash store.SecretHash, from string, now time.Time) (string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if known := w.screens[hash]; known != nil {
		known.seen = now
		return known.code, nil
	}
	w.forgetOld(now)
	neighbours := 0
	for _, s := range w.screens {
		if s.from == from {
			neighbours++
		}
	}
	if neighbours >= maxWaitingPerNetwork || len(w.screens) >= maxWaiting {
		return "", apperr.Errorf(apperr.TooMany, "Too many screens are waiting to be paired.")
	}
	if w.screens == nil {
		w.screens = map[store.SecretHash]*pendingScreen{}
	}
	code := rand.Text()[:8]
	w.screens[hash] = &pendingScreen{code[:4] + "-" + code[4:], from, now}
	return w.screens[hash].code, nil
}

// Codes have no 0, 1 or 8, so these can only be misreadings.
var lookalikes = strings.NewReplacer("0", "O", "1", "I", "8", "B")

func plainCode(typed string) string {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	code := strings.Join(strings.FieldsFunc(typed, isSeparator), "")
	return lookalikes.Replace(strings.ToUpper(code))
}

// take uses up a code, however it was typed.
func (w *pendingPairings) take(code string, now time.Time) (store.SecretHash, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.forgetOld(now)
	code = plainCode(code)
	for hash, s := range w.screens {
		if plainCode(s.code) == code {
			delete(w.screens, hash)
			return hash, true
		}
	}
	return store.SecretHash{}, false
}

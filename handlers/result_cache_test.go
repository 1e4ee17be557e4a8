package handlers

import (
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestNoAccountPushesOutASmallerOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cache := newAccountCache[int]()
		cache.put("modest", "own", -1, 2<<20, time.Minute)
		for i, size := range rapid.SliceOfN(rapid.IntRange(0, 8<<20), 100, 200).Draw(t, "sizes") {
			account, key := strconv.Itoa(rapid.IntRange(0, 20).Draw(t, "account")), strconv.Itoa(i%70)
			cache.put(account, key, i, size, time.Minute)
			if got, isKept := cache.get(key); isKept && got != i {
				t.Fatalf("the key has %d, not %d", got, i)
			}
			used, total := map[string]int{}, 0
			for _, value := range cache.byKey {
				used[value.account] += value.size
				total += value.size
			}
			if used[account] > maxCachedPerAccount || total > maxCached || total != cache.size {
				t.Fatalf("the account uses %d and all %d, counted as %d", used[account], total, cache.size)
			}
		}
		if _, isKept := cache.get("own"); !isKept {
			t.Fatal("the modest account lost its value")
		}
	})
}

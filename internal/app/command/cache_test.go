package command

import (
	"database/sql"
	"errors"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/repairs"
	"example.com/watchbill/store"
)

// damageCache zeroes the first page of a table or an index.
func (s *fixture) damageCache(name string) {
	db, err := sql.Open("sqlite3", s.path("data", store.CacheFile))
	check(s.T, err)
	_, err = db.ExecContext(s.Context(), `PRAGMA wal_checkpoint(TRUNCATE)`)
	size, sizeErr := strconv.Atoi(s.query(db, `PRAGMA page_size`)[0])
	page, pageErr := strconv.Atoi(s.query(db, `SELECT rootpage FROM sqlite_schema WHERE name = '`+name+`'`)[0])
	check(s.T, errors.Join(err, sizeErr, pageErr, db.Close()))
	file, err := os.OpenFile(s.path("data", store.CacheFile), os.O_WRONLY, 0)
	check(s.T, err)
	_, err = file.WriteAt(make([]byte, size), int64((page-1)*size))
	check(s.T, errors.Join(err, file.Close()))
}

func TestADamagedCacheIsRebuiltWhereverTheDamageIsMet(t *testing.T) {
	s, r := openReleased(t)
	s.serve()
	// The start meets the first, the mirror the second, and only a person's list the third.
	for _, name := range []string{"facts", "records", "clusters_by_created"} {
		s.awaitConnections()
		s.stop()
		s.damageCache(name)
		printed := s.serve()
		s.until("the fleet is back after damage to "+name, func() bool {
			status, answer := s.ask("operator", "/clusters?sort=created", nil)
			if status != http.StatusOK && status != http.StatusServiceUnavailable {
				t.Fatalf("meanwhile the list gets %d %s", status, answer)
			}
			return status == http.StatusOK && strings.Contains(printed(), "the cache is damaged")
		})
		s.awaitConnections()
		for _, was := range r.Clusters {
			if is := mustAsk[fleet.Cluster](s, "operator", "/clusters/"+was.ID, nil); is.Team != was.Team {
				t.Errorf("%s is with %q", was.Name, is.Team)
			}
		}
	}
	if kept := mustAsk[repairs.Repair](s, "operator", "/repairs/"+r.IDs["kept repair"], nil); !kept.IsSetAside() {
		t.Errorf("the kept member was taken for gone: %+v", kept)
	}
}

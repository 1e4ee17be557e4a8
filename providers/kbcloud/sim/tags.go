package sim

import (
	"slices"
	"strconv"
	"strings"
)

type tag struct {
	ID    string `json:"id"`
	Key   string `json:"key"`
	Value string `json:"value"`
}

type tagging struct {
	Database string
	Tags     []string
}

// SetTags replaces a database's tags, each given as key=value. Like the vendor's, they are no part of the database itself.
func (s *Server) SetTags(database string, tags ...string) error {
	return s.commit(entry{Tag: &tagging{database, tags}})
}

func (s *Server) setTags(t tagging) error {
	db := s.byName[t.Database]
	if db == nil {
		return notFound("cluster", t.Database)
	}
	db.tags = nil
	for i, pair := range t.Tags {
		key, value, _ := strings.Cut(pair, "=")
		db.tags = append(db.tags, tag{ID: db.ID + strconv.Itoa(i), Key: key, Value: value})
	}
	return nil
}

func (s *Server) listTags(c *call) (any, error) {
	if c.query("clusterIds") == "" {
		return nil, invalid("clusterIds is required")
	}
	ids := strings.Split(c.query("clusterIds"), ",")
	list := []object{}
	for _, db := range s.databases {
		if len(db.tags) > 0 && slices.Contains(ids, db.ID) {
			list = append(list, object{"clusterId": db.ID, "tags": db.tags})
		}
	}
	return list, nil
}

package kbcloud

import (
	"slices"
	"strings"
)

// tagBatch is how many databases' tags one request asks for, which keeps its address short enough for proxies.
const tagBatch = 100

// addTags reads the tags that a listing lacks. Tags came into the listing together with the project.
func (r *reader) addTags(listed []database) {
	lacking := map[string]*database{}
	var ids []string
	for i, db := range listed {
		if db.Project == "" {
			lacking[db.ID] = &listed[i]
			ids = append(ids, db.ID)
		}
	}
	for batch := range slices.Chunk(ids, tagBatch) {
		for _, tagged := range r.tags(batch...) {
			if db := lacking[tagged.ClusterID]; db != nil {
				db.Tags = append(db.Tags, tagged.Tags...)
			}
		}
	}
}

type databaseTags struct {
	ClusterID string
	Tags      []tag
}

func (r *reader) tags(ids ...string) []databaseTags {
	return read[[]databaseTags](r, r.api.org("clusterTags")+query("clusterIds", strings.Join(ids, ",")))
}

// labels joins the values of a repeated key in order, so that the server's order decides no team.
func labels(tags []tag) map[string]string {
	if len(tags) == 0 {
		return nil
	}
	values := map[string][]string{}
	for _, t := range tags {
		values[t.Key] = append(values[t.Key], t.Value)
	}
	joined := map[string]string{}
	for key, all := range values {
		slices.Sort(all)
		joined[key] = strings.Join(slices.Compact(all), ",")
	}
	return joined
}

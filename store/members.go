package store

import (
	"context"

	"example.com/watchbill/internal/fleet"
)

// FoundMember is a member and the cluster that it belongs to.
type FoundMember struct {
	fleet.Member
	ClusterID, ClusterName string
}

// FindMembers lists up to limit members in scope whose names hold the text.
func (q Queries) FindMembers(ctx context.Context, scope fleet.Scope, text string, limit int) ([]FoundMember, error) {
	w := inScope(scope).and("r.name NOT NULL AND instr(r.name, ?)", fold(text))
	return all(ctx, q.cache, func(scan scanner) (m FoundMember, err error) {
		err = scan(fromJSON{&m.Member}, &m.ClusterID, &m.ClusterName)
		return m, err
	}, `SELECT r.record, c.id, c.name FROM records r INDEXED BY members_by_name
		CROSS JOIN clusters c ON (c.connection, c.key) = (r.connection, r.cluster)`+
		w.String()+` LIMIT ?`, append(w.args, limit)...)
}

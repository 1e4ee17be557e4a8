package store

import (
	"context"

	"example.com/watchbill/internal/fleet"
)

// Audit records an entry with this transaction, and logs it once that has committed.
func (tx *Tx) Audit(ctx context.Context, entry fleet.AuditEntry) error {
	err := tx.main.run(ctx,
		`INSERT INTO audit (at, actor_id, actor_name, action, team, object, summary, detail) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
		millis(tx.Now), entry.Actor.ID, entry.Actor.Name, entry.Action, entry.Team, entry.Object, entry.Summary, toJSON(entry.Detail))
	tx.AfterCommit(func() {
		tx.store.log.InfoContext(ctx, "audit", "action", entry.Action, "actor", entry.Actor.Name, "actor_id", entry.Actor.ID,
			"team", entry.Team, "object", entry.Object, "summary", entry.Summary)
	})
	tx.Publish(fleet.Event{Topic: fleet.TopicAudit, ID: entry.Object, Team: entry.Team})
	return err
}

// AuditOf lists the entries about one object, oldest first, without their detail.
func (q Queries) AuditOf(ctx context.Context, scope fleet.Scope, object string) ([]fleet.AuditEntry, error) {
	w := inScope(scope).and("object = ?", object)
	return all(ctx, q.main, func(scan scanner) (e fleet.AuditEntry, err error) {
		err = scan(&e.ID, fromMillis{&e.At}, &e.Actor.ID, &e.Actor.Name, &e.Action, &e.Team, &e.Object, &e.Summary)
		return e, err
	}, `SELECT id, at, actor_id, actor_name, action, team, object, summary FROM audit INDEXED BY audit_by_object`+w.String()+` ORDER BY id`, w.args...)
}

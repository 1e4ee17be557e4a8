// Package audit adds what no other use case writes to the audit log: comments and changes of the
// config. It also deletes old entries, if it is told to.
package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/store"
)

const (
	// MaxComment is the length of a comment, in characters.
	MaxComment = 2000
	// minKeepDays keeps a slip of the finger from wiping the log.
	minKeepDays = 30
	// pruneBatch keeps each deletion short, since nothing else is written meanwhile.
	pruneBatch    = 2000
	configSetting = "config_outline"
	// commentLead keeps a comment from passing for a decision in a timeline.
	commentLead = "Commented: "
)

// Settings say how long entries are kept.
type Settings struct {
	// KeepDays is the age at which an entry is deleted. At zero, none ever is.
	KeepDays int `yaml:"keep_days,omitempty"`
}

// Validate names the setting that is wrong.
func (s Settings) Validate() error {
	if s.KeepDays != 0 && s.KeepDays < minKeepDays {
		return fmt.Errorf("audit: keep_days must be at least %d; leave it out to keep everything", minKeepDays)
	}
	return nil
}

// Service holds the use cases.
type Service struct {
	store    *store.Store
	settings Settings
	log      *slog.Logger
}

// New returns the service.
func New(db *store.Store, settings Settings, log *slog.Logger) *Service {
	return &Service{db, settings, log}
}

// Run prunes at once and then daily, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	for s.settings.KeepDays > 0 && ctx.Err() == nil {
		if err := s.Prune(ctx); err != nil {
			s.log.ErrorContext(ctx, "deleting old audit entries failed", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(24 * time.Hour):
		}
	}
}

// Prune deletes the entries that are too old. Each deletion commits with an entry that tells of it.
func (s *Service) Prune(ctx context.Context) (err error) {
	before := s.store.Now().AddDate(0, 0, -s.settings.KeepDays)
	for count := int64(pruneBatch); s.settings.KeepDays > 0 && count == pruneBatch && err == nil && ctx.Err() == nil; {
		err = s.store.Write(ctx, func(tx *store.Tx) (err error) {
			if count, err = tx.PruneAudit(ctx, before, pruneBatch); err != nil || count == 0 {
				return err
			}
			return tx.Audit(ctx, fleet.AuditEntry{
				Actor: fleet.Watchbill, Action: "audit.prune",
				Summary: fmt.Sprintf("Deleted %d of the entries from before %s.", count, before.UTC().Format(time.DateOnly)),
			})
		})
	}
	return err
}

// NoteConfig records how the config, given as values by path, differs from that of the last start.
func (s *Service) NoteConfig(ctx context.Context, outline map[string]string) error {
	var former map[string]string
	if err := s.store.Setting(ctx, configSetting, &former); err != nil || former != nil && maps.Equal(former, outline) {
		return err
	}
	before, after := without(former, outline), without(outline, former)
	var sections []string
	for _, path := range slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after)) {
		section, _, _ := strings.Cut(path, "/")
		sections = append(sections, section)
	}
	slices.Sort(sections)
	summary := "Started with a changed config: " + strings.Join(slices.Compact(sections), ", ") + "."
	if former == nil {
		summary = "Started with its first config."
	}
	return s.store.Write(ctx, func(tx *store.Tx) error {
		return errors.Join(tx.SetSetting(ctx, configSetting, outline), tx.Audit(ctx, fleet.AuditEntry{
			Actor: fleet.Watchbill, Action: "config.change", Summary: summary, Detail: map[string]any{"before": before, "after": after},
		}))
	})
}

// without returns the entries of all that other does not have alike.
func without(all, other map[string]string) map[string]string {
	rest := maps.Clone(all)
	maps.DeleteFunc(rest, func(path, value string) bool { alike, has := other[path]; return has && alike == value })
	return rest
}

// Subject is a kind of thing that can be commented on.
type Subject string

// The subjects.
const (
	OnOperation Subject = "operation"
	OnRepair    Subject = "repair"
)

func (on Subject) action() string { return string(on) + ".comment" }

// MayComment reports whether the scope does more in the team than look.
func MayComment(scope fleet.Scope, team string) bool {
	return scope.Can(fleet.Change, team) || scope.Can(fleet.DecideRepairs, team)
}

func (s *Service) teamOf(ctx context.Context, scope fleet.Scope, on Subject, id string) (string, error) {
	if on == OnRepair {
		repair, err := s.store.Repair(ctx, scope, id)
		return repair.Team, err
	}
	op, err := s.store.Operation(ctx, scope, id)
	return op.Team, err
}

// Comments lists an operation's or repair's comments, oldest first. A comment is an entry whose Summary is its text.
func (s *Service) Comments(ctx context.Context, scope fleet.Scope, on Subject, id string) ([]fleet.AuditEntry, error) {
	if _, err := s.teamOf(ctx, scope, on, id); err != nil {
		return nil, err
	}
	entries, err := s.store.AuditOf(ctx, scope, id)
	entries = slices.DeleteFunc(entries, func(e fleet.AuditEntry) bool { return e.Action != on.action() })
	for i := range entries {
		entries[i].Summary = strings.TrimPrefix(entries[i].Summary, commentLead)
	}
	return entries, err
}

// Comment adds one. It cannot be edited or taken back.
func (s *Service) Comment(ctx context.Context, caller fleet.Caller, on Subject, id, text string) error {
	team, err := s.teamOf(ctx, caller.Scope, on, id)
	text = strings.ToValidUTF8(strings.ReplaceAll(strings.TrimSpace(text), "\r\n", "\n"), "\ufffd")
	switch length := utf8.RuneCountInString(text); {
	case err != nil:
		return err
	case !MayComment(caller.Scope, team):
		return fleet.Errorf(fleet.Forbidden, "Your role only reads, so it cannot comment.")
	case length == 0:
		return fleet.Invalidf("/text", "Write something first.")
	case length > MaxComment:
		return fleet.Invalidf("/text", "Use at most %d characters; this has %d.", MaxComment, length)
	}
	return s.store.Write(ctx, func(tx *store.Tx) error {
		return tx.Audit(ctx, fleet.AuditEntry{Actor: caller.Actor, Action: on.action(), Team: team, Object: id, Summary: commentLead + text})
	})
}

package notify

import (
	"context"
	"slices"
	"strconv"

	"example.com/watchbill/internal/fleet"
)

// announced are the audit actions that make a notice.
var announced = map[string]fleet.NoticeKind{
	"operation.approve": fleet.NoticeDecision, "operation.reject": fleet.NoticeDecision, "operation.expire": fleet.NoticeDecision,
	"operation.settle": fleet.NoticeDecision, "operation.stop_following": fleet.NoticeDecision, "policy.change": fleet.NoticeDecision,
	"repair.approve": fleet.NoticeDecision, "repair.reject": fleet.NoticeDecision, "repair.keep": fleet.NoticeDecision,

	"operation.end": fleet.NoticeFailure, "operation.warn": fleet.NoticeFailure, "repair.attention": fleet.NoticeFailure,

	"operation.override": fleet.NoticeEmergency, "repair.override": fleet.NoticeEmergency, "repair.outside": fleet.NoticeEmergency,
	"gate.lose": fleet.NoticeEmergency, "writes.stop": fleet.NoticeEmergency, "writes.resume": fleet.NoticeEmergency,
	"policy.floor": fleet.NoticeDecision, "policy.recover": fleet.NoticeEmergency,
}

// announcedToTeams make a decision's notice from a team's own entry only. The operators' entry may name other teams.
var announcedToTeams = []string{"cluster.move", "person.roles", "person.disable", "person.enable", "password.reset"}

// noticesOfEntries turns audit entries into notices. What was recorded alike for several teams is one notice for them all.
func (s *Service) noticesOfEntries(ctx context.Context, entries []fleet.AuditEntry) (notices []fleet.Notice, err error) {
	var previous fleet.AuditEntry
	for _, entry := range entries {
		kind, err := s.kindOf(ctx, entry)
		if err != nil {
			return nil, err
		}
		if kind == "" {
			continue
		}
		text := entry.Summary
		if entry.Actor.ID != "" {
			text = entry.Actor.Name + ": " + text
		}
		notice := s.notice(kind, "audit/"+strconv.FormatInt(entry.ID, 10), text, entry.Page(), entry.Team)
		if isRepeatForTeam(entry, previous) {
			first := &notices[len(notices)-1]
			first.Teams, first.URL = append(first.Teams, entry.Team), notice.URL
		} else {
			notices = append(notices, notice)
		}
		previous = entry
	}
	return notices, nil
}

func isRepeatForTeam(entry, previous fleet.AuditEntry) bool {
	return entry.Object == "" && entry.Team != "" && entry.Team != previous.Team &&
		entry.Action == previous.Action && entry.Summary == previous.Summary && entry.At.Equal(previous.At)
}

// kindOf is the kind of notice that an entry makes; empty if it makes none.
func (s *Service) kindOf(ctx context.Context, entry fleet.AuditEntry) (fleet.NoticeKind, error) {
	if entry.Team != "" && slices.Contains(announcedToTeams, entry.Action) {
		return fleet.NoticeDecision, nil
	}
	if entry.Action == "operation.end" {
		op, err := s.Store.Operation(ctx, fleet.Everything, entry.Object)
		if err != nil && fleet.CodeOf(err) != fleet.NotFound {
			return "", err
		}
		if op.State != fleet.StateFailed && op.State != fleet.StateUnknown && op.State != fleet.StateOutdated {
			return "", nil
		}
	}
	return announced[entry.Action], nil
}

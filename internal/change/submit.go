package change

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/store"
)

// Submission is an author's go-ahead for a plan.
type Submission struct {
	Plan string
	// Note is a word to the approver.
	Note string
	// Confirm is the name typed out, for a plan that deletes.
	Confirm string
	// RunAt is the earliest that it may start; zero for as soon as it can.
	RunAt time.Time
	// InWindow makes it wait for a maintenance window.
	InWindow bool
}

// Submit turns the caller's plan into an operation. A second submit gives the same one.
func (s *Service) Submit(ctx context.Context, caller fleet.Caller, submission Submission) (op fleet.Operation, err error) {
	id := strings.ToLower(strings.TrimSpace(submission.Plan))
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		plan, err := tx.Plan(ctx, caller.ID, id)
		if errors.Is(err, fleet.ErrNotFound) {
			op, err = submittedBy(ctx, tx.Queries, caller, id)
			return err
		}
		if err != nil {
			return err
		}
		if err := submission.check(caller, plan.Plan, tx.Now); err != nil {
			return err
		}
		// The quota, the policy or the author's role may have moved since.
		if err := s.applyPolicy(ctx, tx.Queries, caller, &plan.Plan); err != nil {
			return err
		}
		if err := submission.checkTime(ctx, tx, &plan.Plan); err != nil {
			return err
		}
		if err := countSubmission(ctx, tx, plan); err != nil {
			return err
		}
		op = newOperation(tx, plan.Plan)
		op.Note, op.RunAt, op.InWindow = strings.TrimSpace(submission.Note), submission.RunAt, submission.InWindow
		if op.State, op.Expires = fleet.StatePendingApproval, tx.Now.Add(requestLife); op.Approvals == 0 {
			schedule(tx, &op)
		} else if !op.RunAt.IsZero() {
			op.Expires = op.RunAt.Add(lateStart)
		}
		return errors.Join(tx.AddOperation(ctx, op, plan.Sealed), tx.RemovePlan(ctx, id),
			audit(ctx, tx, caller.Actor, "submit", &op, "Asked for "+name(&op)+".", op.Plan.ForViewers().Changes))
	})
	return visibleTo(caller.Scope, op), err
}

func (sub Submission) check(caller fleet.Caller, plan fleet.Plan, now time.Time) error {
	if err := caller.Require(fleet.Change, plan.Team); err != nil {
		return err
	}
	switch {
	case now.After(plan.Expires):
		return fleet.Errorf(fleet.Conflict, "This plan has expired. Plan again from the same values.")
	case plan.Unreadable:
		return fleet.Errorf(fleet.Conflict, "This plan cannot be read with the present encryption key. Plan again.")
	case plan.IsEmpty():
		return ErrNothingToChange
	case plan.Deletes != "" && strings.TrimSpace(sub.Confirm) != plan.Deletes:
		return fleet.Invalidf("/confirm", "Type %s to confirm that it is to be deleted.", plan.Deletes)
	}
	return checkLength("/note", sub.Note)
}

func (sub Submission) checkTime(ctx context.Context, tx *store.Tx, plan *fleet.Plan) error {
	if !sub.InWindow && sub.RunAt.IsZero() {
		return nil
	}
	soonest, inWindow, err := openings(ctx, tx.Queries, plan, cmp.Or(sub.RunAt, tx.Now))
	switch {
	case err != nil:
		return err
	case sub.InWindow && !sub.RunAt.IsZero():
		return fleet.Invalidf("/inWindow", "Choose a time or a window, not both.")
	case sub.InWindow && inWindow.At.IsZero():
		return fleet.Invalidf("/inWindow", "The policy has no maintenance window for this.")
	case sub.InWindow:
		return nil
	case sub.RunAt.Before(tx.Now.Add(-time.Minute)):
		return fleet.Invalidf("/runAt", "That time has passed.")
	case sub.RunAt.After(tx.Now.AddDate(1, 0, 0)):
		return fleet.Invalidf("/runAt", "Choose a time within a year.")
	case soonest.Why != "":
		return fleet.Invalidf("/runAt", "At that time it would be waiting for %s.", strings.TrimSuffix(soonest.Why, "."))
	}
	return nil
}

func checkLength(path, text string) error {
	if utf8.RuneCountInString(text) > maxNote {
		return fleet.Invalidf(path, "Use at most %d characters.", maxNote)
	}
	return nil
}

func newOperation(tx *store.Tx, plan fleet.Plan) fleet.Operation {
	plan.Operation = plan.ID
	op := fleet.Operation{
		ID: plan.ID, Kind: kindOf(&plan), Revision: 1, Origin: fleet.FromRequest,
		Title: plan.Title, Connection: plan.Connection, Provider: plan.Provider,
		ClusterID: plan.ClusterID, ClusterName: plan.ClusterName, Team: plan.Team, Requester: plan.Author,
		Plan: &plan, Approvals: plan.Approvals, Created: tx.Now,
	}
	op.Holds = holdOf(&plan)
	return op
}

// holdOf is what a plan keeps to itself while it runs; nil if nothing.
func holdOf(plan *fleet.Plan) *fleet.Hold {
	switch {
	case plan.NeverWaits:
		return nil
	case plan.Creates != nil:
		return &fleet.Hold{Cluster: strings.Join([]string{plan.Connection, plan.Creates.Where(), plan.Creates.Name}, "/")}
	case plan.ClusterID != "":
		return &fleet.Hold{Cluster: plan.ClusterID, Groups: plan.Holds}
	}
	return &fleet.Hold{Cluster: string(plan.Action)}
}

func kindOf(plan *fleet.Plan) fleet.OperationKind {
	switch {
	case len(plan.Parts) > 0:
		return fleet.KindRollout
	case isPolicyChange(plan):
		return fleet.KindPolicy
	case len(plan.Steps) == 0:
		return fleet.KindGit
	}
	return fleet.KindSteps
}

// schedule hands an operation that needs no more approval to the runner.
func schedule(tx *store.Tx, op *fleet.Operation) {
	op.State, op.Expires = fleet.StateScheduled, tx.Now.Add(approvalLife)
	if !op.RunAt.IsZero() {
		op.Expires = op.RunAt.Add(lateStart)
	}
	if op.RunAt.After(tx.Now) {
		waitForTime(op).applyTo(op)
	}
}

package change

import (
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
		if err := s.applyPolicy(ctx, tx, caller, &plan.Plan); err != nil {
			return err
		}
		op = newOperation(tx, plan.Plan)
		op.Note, op.RunAt = strings.TrimSpace(submission.Note), submission.RunAt
		if op.State, op.Expires = fleet.StatePendingApproval, tx.Now.Add(requestLife); op.Approvals == 0 {
			schedule(tx, &op)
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
	case plan.IsEmpty():
		return ErrNothingToChange
	case plan.Deletes != "" && strings.TrimSpace(sub.Confirm) != plan.Deletes:
		return fleet.Invalidf("/confirm", "Type %s to confirm that it is to be deleted.", plan.Deletes)
	case !sub.RunAt.IsZero() && sub.RunAt.Before(now.Add(-time.Minute)):
		return fleet.Invalidf("/runAt", "That time has passed.")
	}
	return checkLength("/note", sub.Note)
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
		ID: plan.ID, Origin: fleet.FromRequest, Title: plan.Title, Connection: plan.Connection, Provider: plan.Provider,
		ClusterID: plan.ClusterID, ClusterName: plan.ClusterName, Team: plan.Team, Requester: plan.Author,
		Plan: &plan, Approvals: plan.Approvals, Created: tx.Now,
	}
	switch {
	case plan.NeverWaits:
	case plan.Creates != nil:
		op.Holds = &fleet.Hold{Cluster: strings.Join([]string{plan.Connection, plan.Creates.Where(), plan.Creates.Name}, "/")}
	case plan.ClusterID != "":
		op.Holds = &fleet.Hold{Cluster: plan.ClusterID, Groups: plan.Holds}
	default:
		op.Holds = &fleet.Hold{Cluster: string(plan.Action)}
	}
	return op
}

// schedule hands an operation that needs no more approval to the runner.
func schedule(tx *store.Tx, op *fleet.Operation) {
	op.State, op.Expires = fleet.StateScheduled, tx.Now.Add(approvalLife)
	if op.RunAt.After(tx.Now) {
		op.Expires = op.RunAt.Add(approvalLife)
	}
}

package repair

import (
	"cmp"
	"slices"
	"time"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/repairs"
	"example.com/watchbill/internal/model/revisions"
)

// steadiesBeforeVerdict gives a polled provider time to drop a fault before its remedy is said not to have helped.
const steadiesBeforeVerdict = 4

// advance takes every repair as far as what is known allows. Calling it again changes nothing more.
func (w *ward) advance() {
	w.toRecall, w.toApprove = nil, nil
	w.each(w.observe)
	w.each(w.follow)
	w.each(w.assess)
	w.each(w.withdrawIfHeld)
	w.each(w.closeIfOver)
	w.admit()
	w.each(w.assess)
	w.each(w.wait)
	for _, r := range w.repairs {
		r.Revision = revisions.Encode(snapshotOf(r))
	}
}

func (w *ward) each(rule func(*repairs.Repair)) {
	for _, r := range w.repairs {
		if r.Ended.IsZero() {
			rule(r)
		}
	}
}

// become is the one place where a state changes, so that the fleet's count stays true within a transaction.
func (w *ward) become(r *repairs.Repair, state ops.State) {
	if r.State == ops.StateRunning {
		w.census.Running--
	}
	if r.State = state; state == ops.StateRunning {
		w.census.Running++
		r.Started = w.now
	}
	r.Attention, r.Progress, r.SnoozedUntil = false, ops.Progress{}, time.Time{}
	r.Unopposed, r.AutomaticAt = time.Time{}, time.Time{}
}

// observe copies what the mirror says of the member.
func (w *ward) observe(r *repairs.Repair) {
	if w.cluster != nil {
		r.Team, r.ClusterName, r.GroupName = w.cluster.Team, w.cluster.Name, cmp.Or(w.group(r.Group).Name, r.GroupName)
	}
	if !w.isSeen() || !w.countsFrom(r.WellSince) {
		r.WellSince = time.Time{}
	}
	if !w.isSeen() {
		return
	}
	fault, member := w.faults[r.MemberUID], w.members[r.MemberUID]
	if fault != nil && r.IsAsked() && r.State == ops.StatePendingApproval {
		r.Requester, r.Since, r.NeedsPerson = auth.Watchbill, cmp.Or(fault.Since, w.now), true
		w.record(r, auth.Watchbill, "raise", "A health check now flags %s in %s too. %s", r.MemberName, r.ClusterName, fault.Summary)
	}
	if r.Failing = fault != nil && !r.IsAsked(); r.Failing {
		r.Summary, r.Conditions, r.Remedies = fault.Summary, fault.Conditions, append([]fleet.Remedy{}, fault.Remedies...)
	}
	// A member is usually seen to be unhealthy some time before its check flags it.
	isUnwell := fault != nil || member != nil && member.Health.NeedsAttention()
	if isUnwell && !r.WellSince.IsZero() && !r.IsAsked() {
		r.Evidence.Relapses++
	}
	if isWell := fault == nil && (member == nil || member.Health == fleet.Healthy || member.Health == fleet.Stopped); !isWell {
		r.WellSince = time.Time{}
	} else if r.WellSince.IsZero() && (!r.IsAsked() || member == nil || r.State == ops.StateRunning) {
		r.WellSince = w.now
	}
	if fault != nil {
		w.noticeOutside(r, fault)
	}
}

func (w *ward) noticeOutside(r *repairs.Repair, fault *fleet.Fault) {
	op := w.operationOf(r)
	switch {
	case fault.ApprovedOutside == r.Outside, op != nil && op.Run.HasSent():
	case fault.ApprovedOutside:
		if op != nil && op.State.IsOpen() {
			w.cancel(op, "Someone approved the repair outside Watchbill.")
		}
		w.become(r, ops.StateRunning)
		r.Outside, r.Decision, r.Operation, r.Remedy, r.Expires, r.Outcome = true, nil, "", "", time.Time{}, ""
		w.record(r, auth.Watchbill, "outside", "Someone approved %s outside Watchbill.", name(r))
	case r.State == ops.StateRunning:
		w.putBack(r, "The approval made outside Watchbill no longer stands.")
	default:
		r.Outside = false
	}
}

func (w *ward) operationOf(r *repairs.Repair) *ops.Operation {
	if !r.IsApproved() {
		return nil
	}
	return w.operations[r.Operation]
}

// follow takes on the progress and the outcome of an approved repair's operation.
func (w *ward) follow(r *repairs.Repair) {
	op := w.operationOf(r)
	switch {
	case !r.IsApproved():
	case op == nil:
		r.Progress.Message = "Approved outside Watchbill. Waiting for the member or its replacement to be healthy."
		w.askAttention(r, w.hasPassed(r.Started.Add(outsideDeadline)))
	case op.IsUnsettled():
		r.Progress = op.Progress
		r.Progress.State = ""
		w.askAttention(r, op.Attention)
	case op.State == ops.StateSucceeded:
		w.followRecovery(r, op)
	default:
		w.spend(r, op)
	}
}

func (w *ward) askAttention(r *repairs.Repair, isNeeded bool) {
	if isNeeded && !r.Attention {
		w.record(r, auth.Watchbill, "attention", "Attention is needed for %s. %s", name(r), cmp.Or(r.Progress.Message, r.Outcome))
	}
	r.Attention = isNeeded
}

// followRecovery does not take the provider's word that its remedy is done for the member's health.
func (w *ward) followRecovery(r *repairs.Repair, op *ops.Operation) {
	r.Progress = ops.Progress{Message: "Done. Watchbill is checking that the member stays healthy.", Stages: op.Progress.Stages}
	isOffered := slices.ContainsFunc(r.Remedies, func(remedy fleet.Remedy) bool { return remedy.Title == r.Remedy })
	switch isFailing := w.isSeen() && w.faults[r.MemberUID] != nil; {
	case isFailing && !isOffered && len(r.Remedies) > 0:
		w.putBack(r, "“"+r.Remedy+"” is done, and the provider asks about its next step.")
	case isFailing && w.hasPassed(w.watchedSince(op.Ended).Add(steadiesBeforeVerdict*w.steady)):
		r.Evidence.Attempts++
		w.putBack(r, "“"+r.Remedy+"” was carried out, but the member is still unhealthy.")
		w.askAttention(r, true)
	case r.WellSince.IsZero():
		r.Progress.Message = "Done, but the member is not yet seen to be healthy."
		w.askAttention(r, w.hasPassed(op.Ended.Add(outsideDeadline)))
	}
}

// spend ends an approval whose operation did not succeed. Trying again takes another.
func (w *ward) spend(r *repairs.Repair, op *ops.Operation) {
	hasFailed := op.State == ops.StateFailed || op.State == ops.StateUnknown
	why := cmp.Or(r.Withdrawal, op.Progress.Message)
	if hasFailed {
		r.Evidence.Attempts++
		why = "“" + r.Remedy + "” failed. " + op.Progress.Message
	}
	// A policy must not overrule the person who cancelled, nor renew what has expired.
	r.NeedsPerson = r.NeedsPerson || op.State == ops.StateExpired || op.State == ops.StateCancelled && r.Withdrawal == ""
	switch {
	case r.IsAsked() && hasFailed:
		w.end(r, ops.StateFailed, why)
	case r.IsAsked() && op.Run.HasSent():
		w.end(r, op.State, why)
	default:
		w.putBack(r, why)
		w.askAttention(r, hasFailed)
	}
}

// putBack has a repair wait for a decision again.
func (w *ward) putBack(r *repairs.Repair, why string) {
	w.become(r, ops.StatePendingApproval)
	r.Outcome, r.Decision, r.Override, r.Outside, r.Withdrawal, r.Expires = why, nil, nil, false, "", time.Time{}
	if blocks := r.Blocks(); len(blocks) > 0 {
		why += " " + blocks[0].Reason
	}
	w.record(r, auth.Watchbill, "return", "A decision is needed again on %s. %s", name(r), why)
}

// withdrawnWhen is in the past tense, because an outcome is still shown after its hold has lifted.
var withdrawnWhen = map[repairs.HoldKind]string{
	repairs.HoldUnseen:    "the cluster could not be reached",
	repairs.HoldUnflagged: "the health check did not flag the member",
	repairs.HoldStopped:   "writes were stopped",
	repairs.HoldPaused:    "repairs were paused",
	repairs.HoldZone:      "many members failed in its zone",
	repairs.HoldUnhealthy: "too many members of its group were unhealthy",
	repairs.HoldProvider:  "the provider held the repair",
	repairs.HoldAttempts:  "its attempts were used up",
}

// withdrawIfHeld takes back an approval that the provider has not acted on, once a guardrail holds it or it is too old.
func (w *ward) withdrawIfHeld(r *repairs.Repair) {
	if !w.isRevocable(r) {
		return
	}
	// Not hearing from a provider, as after each start, says nothing against the approval. The guard makes it wait.
	blocks := slices.DeleteFunc(r.Blocks(), func(h repairs.Hold) bool { return h.Kind == repairs.HoldUnseen && !w.isCurrent })
	switch {
	case len(blocks) > 0:
		w.withdraw(r, "An earlier approval was withdrawn when "+withdrawnWhen[blocks[0].Kind]+".")
	case w.hasPassed(r.Expires):
		w.withdraw(r, "The approval expired before the provider acted on it.")
		r.NeedsPerson = true
	case r.Withdrawal != "":
		w.withdraw(r, r.Withdrawal)
	}
}

// isRevocable reports whether the repair has an approval of ours that the provider has yet to act on.
func (w *ward) isRevocable(r *repairs.Repair) bool {
	op := w.operationOf(r)
	if op == nil || !op.State.IsOpen() {
		return false
	}
	// The mirror may show the provider at work before the operation does.
	member := w.members[r.MemberUID]
	return !op.Run.HasSent() || slices.Contains(op.Progress.Controls, ops.Cancel) && member != nil && member.Health != fleet.Changing
}

// withdraw takes back an approval that is revocable.
func (w *ward) withdraw(r *repairs.Repair, why string) {
	if op := w.operationOf(r); op.Run.HasSent() {
		r.Withdrawal, w.toRecall = cmp.Or(r.Withdrawal, why), append(w.toRecall, r)
	} else {
		w.cancel(op, why)
		w.putBack(r, why)
	}
}

func (w *ward) cancel(op *ops.Operation, why string) {
	w.cancelled = append(w.cancelled, cancellation{op, why})
}

// closeIfOver ends a repair whose member has gone, or has been healthy for a steady period.
func (w *ward) closeIfOver(r *repairs.Repair) {
	op := w.operationOf(r)
	if r.IsAsked() && r.State == ops.StatePendingApproval && w.hasPassed(r.Created.Add(askedLife)) {
		w.end(r, ops.StateExpired, "Nobody decided on it in time.")
		return
	}
	if r.WellSince.IsZero() || op != nil && op.IsUnsettled() {
		return
	}
	// A mirror that is being filled lacks members that are there, so their absence counts at once only beside others.
	isGone := w.members[r.MemberUID] == nil
	isPlainlyGone := isGone && w.cluster != nil && len(w.cluster.Members) > 0 && r.State.IsOpen()
	if !isPlainlyGone && !w.hasPassed(r.WellSince.Add(w.steady)) {
		return
	}
	switch {
	case w.cluster == nil && r.State.IsOpen():
		w.end(r, repairs.StateClosed, "The cluster is gone.")
	case r.State == ops.StateRunning && op == nil && isGone && !w.isRefilled(r):
	case r.State == ops.StateRunning:
		r.Evidence.Attempts++
		w.end(r, ops.StateSucceeded, pick(isGone, "The member was replaced, and its replacement is healthy.", "The member is healthy again."))
	case r.State == ops.StatePendingApproval:
		untouched := pick(r.Started.IsZero(), " Nothing was done to it.", "")
		w.end(r, repairs.StateClosed, pick(isGone, "The member was removed or replaced by something else.", "The member recovered.")+untouched)
	default:
		w.end(r, r.State, pick(isGone, "The member has since gone.", "The member has since recovered."))
	}
}

// isRefilled reports whether the group has all its members, each healthy or with a request of its own.
func (w *ward) isRefilled(r *repairs.Repair) bool {
	accounted := 0
	for i := range w.cluster.Members {
		if m := &w.cluster.Members[i]; m.Group == r.Group && (m.Health == fleet.Healthy || w.repairOf(uidOf(m)) != nil && m.Created.Before(r.Started)) {
			accounted++
		}
	}
	return accounted >= w.group(r.Group).Desired
}

func (w *ward) end(r *repairs.Repair, state ops.State, why string) {
	w.become(r, state)
	r.Ended, r.Outcome, r.Holds, r.Incident, r.Failing, r.Withdrawal = w.now, why, nil, "", false, ""
	w.record(r, auth.Watchbill, "close", "Closed %s. %s", name(r), why)
}

// admit gives free turns to approved repairs, in the order of their approvals.
func (w *ward) admit() {
	queued := slices.DeleteFunc(slices.Clone(w.repairs), func(r *repairs.Repair) bool { return r.State != ops.StateScheduled })
	slices.SortStableFunc(queued, func(a, b *repairs.Repair) int { return a.Decision.At.Compare(b.Decision.At) })
	for _, r := range queued {
		if w.assess(r); len(r.Holds) == 0 {
			w.become(r, ops.StateRunning)
			w.admitted = append(w.admitted, w.operations[r.Operation])
		}
	}
}

// wait runs the clocks of a request that nobody has decided on.
func (w *ward) wait(r *repairs.Repair) {
	if r.State != ops.StatePendingApproval {
		return
	}
	if !r.SnoozedUntil.IsZero() && w.hasPassed(r.SnoozedUntil) {
		r.SnoozedUntil = time.Time{}
		w.assess(r)
		w.record(r, auth.Watchbill, "return", "The snooze of %s is over.", name(r))
	}
	policy, _ := w.policy(r)
	isOpposed := r.IsAsked() || r.NeedsPerson || r.Override != nil || !r.SnoozedUntil.IsZero() || len(r.Blocks()) > 0
	if policy.Mode == repairs.ByApproval || isOpposed {
		r.Unopposed, r.AutomaticAt = time.Time{}, time.Time{}
		return
	}
	if !w.countsFrom(r.Unopposed) {
		r.Unopposed = w.now
	}
	// Even at once means after a moment, in which the rest of a wider failure can show itself.
	length := w.steady
	if policy.Mode == repairs.AfterWait {
		length = max(length, time.Duration(policy.WaitMinutes)*time.Minute)
	}
	if r.AutomaticAt = r.Unopposed.Add(length); w.hasPassed(r.AutomaticAt) && len(r.Holds) == 0 {
		w.toApprove = append(w.toApprove, r)
	}
}

func pick(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// countsFrom reports whether a wait may count from t: Watchbill has watched since, and the clock has not gone back past it.
func (w *ward) countsFrom(t time.Time) bool { return !t.Before(w.started) && !t.After(w.now) }

func (w *ward) watchedSince(t time.Time) time.Time {
	if w.countsFrom(t) {
		return t
	}
	return w.started
}

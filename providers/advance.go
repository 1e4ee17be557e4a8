package providers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"example.com/watchbill/internal/model/ops"
)

// notActed is a provider's word that a step had no effect, with what follows from that.
type notActed struct {
	state   ops.State
	message string
	wait    time.Duration
}

func (n *notActed) Error() string { return n.message }

// Refused says that the provider turned the step down without acting. The operation fails.
func Refused(format string, args ...any) error {
	return &notActed{state: ops.StateFailed, message: fmt.Sprintf(format, args...)}
}

// Outdated says that a precondition failed, so nothing was done. The operation ends outdated.
func Outdated(format string, args ...any) error {
	return &notActed{state: ops.StateOutdated, message: fmt.Sprintf(format, args...)}
}

// Later says that the provider provably did not act, and that the step can be sent after
// at least wait: it throttled the call, or is still busy with the step before.
func Later(wait time.Duration, format string, args ...any) error {
	return &notActed{ops.StateRunning, fmt.Sprintf(format, args...), wait}
}

// ProgressOf says where an error leaves an operation, and how long to wait before trying again.
func ProgressOf(err error) (ops.Progress, time.Duration) {
	if outcome, ok := errors.AsType[*notActed](err); ok {
		return ops.Progress{State: outcome.state, Message: err.Error()}, outcome.wait
	}
	return ops.Progress{State: ops.StateRunning, Message: err.Error()}, 0
}

// looksBeforeUnknown gives a slow provider time to show a lost request's effect.
const looksBeforeUnknown = 5

// Driver takes a job through its steps so that nothing happens twice.
type Driver struct {
	Provider Provider
	Job      Job
	// Save commits Job.Run durably. If it fails, nothing more is sent.
	Save func() error
	// Verify is called just before the first step is sent; see the function Verify.
	Verify func(context.Context) error
}

// Advance goes as far as it can without waiting. While the state is running, the
// caller saves Job.Run and calls it again, after wait at the soonest.
func (d Driver) Advance(ctx context.Context) (progress ops.Progress, wait time.Duration) {
	ctx = Operating(ctx)
	run, steps := d.Job.Run, d.Job.Plan.Steps
	if run.Learned == nil {
		run.Learned = map[string]string{}
	}
	for run.Step < len(steps) {
		attempt := d.send
		if run.InFlight {
			attempt = d.find
		}
		if err := attempt(ctx, steps[run.Step]); err != nil {
			progress, wait = ProgressOf(err)
			progress.Done, progress.Total = run.Step, len(steps)
			return progress, wait
		}
	}
	progress, err := d.Provider.Follow(ctx, d.Job)
	if err != nil {
		progress = ops.Progress{Message: "Its progress cannot be read just now: " + err.Error()}
	}
	if progress.State == "" {
		progress.State = ops.StateRunning
	}
	return progress, 0
}

func (d Driver) send(ctx context.Context, step ops.Step) error {
	run := d.Job.Run
	if run.Step == 0 {
		if err := d.Verify(ctx); err != nil {
			return err
		}
	}
	if preparer, ok := d.Provider.(Preparer); ok {
		if err := preparer.Prepare(ctx, d.Job, step); err != nil {
			return err
		}
	}
	run.InFlight, run.SentAt, run.Tries = true, time.Now(), 0
	if err := d.Save(); err != nil {
		run.InFlight = false
		return err
	}
	err := d.Provider.Send(ctx, d.Job, step)
	switch {
	case err == nil:
		return d.next()
	case hadNoEffect(err):
		run.InFlight = false
		return err
	}
	return fmt.Errorf("the answer was lost, so Watchbill is looking for the effect: %w", err)
}

func hadNoEffect(err error) bool {
	_, said := errors.AsType[*notActed](err)
	_, blocked := errors.AsType[*Blocked](err)
	network, failed := errors.AsType[*net.OpError](err)
	return said || blocked || failed && network.Op == "dial"
}

func (d Driver) find(ctx context.Context, step ops.Step) error {
	run := d.Job.Run
	effect, err := d.Provider.Find(ctx, d.Job, step)
	switch {
	case err != nil:
		return fmt.Errorf("the answer was lost, and the provider cannot be asked just now: %w", err)
	case effect == Happened:
		return d.next()
	case effect == SafeToSend:
		run.InFlight = false
		return Later(0, "The provider did not act on %q; it will be sent again.", step.Title)
	}
	if run.Tries++; run.Tries < looksBeforeUnknown {
		return Later(0, "The answer was lost, so Watchbill is looking for the effect.")
	}
	return &notActed{state: ops.StateUnknown, message: fmt.Sprintf(
		"The answer to %q was lost, and the provider does not show whether it acted. Nothing was sent again.", step.Title)}
}

func (d Driver) next() error {
	run := d.Job.Run
	run.Step, run.InFlight, run.Tries = run.Step+1, false, 0
	return d.Save()
}

package handlers

import (
	"context"
	"net/http"
	"time"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/service/change"
	"example.com/watchbill/store"
)

// OperationAPI is the API of operations.
type OperationAPI struct {
	Store  *store.Store
	Change *change.Service
}

// Routes is empty: the feature has only resources.
func (OperationAPI) Routes() []Route { return nil }

// Resources adds them to the API.
func (h OperationAPI) Resources(api *API) {
	post := func(verb, summary string) Endpoint {
		return Endpoint{Method: http.MethodPost, Path: "/operations/{id}/" + verb, Summary: summary}
	}
	Resource(api, Endpoint{Method: http.MethodGet, Path: "/operations", Summary: "List operations, newest first"}, h.list)
	Resource(api, Endpoint{Method: http.MethodPost, Path: "/operations", Summary: "Submit a plan", Status: http.StatusCreated}, h.submit)
	Resource(api, Endpoint{Method: http.MethodGet, Path: "/operations/{id}", Summary: "Get an operation with its plan"}, h.get)
	Resource(api, post("approve", "Approve an operation"), h.decide(true))
	Resource(api, post("reject", "Reject an operation, with a reason"), h.decide(false))
	Resource(api, post("cancel", "Cancel an operation"), h.control(ops.Cancel))
	Resource(api, post("pause", "Pause an operation"), h.control(ops.Pause))
	Resource(api, post("resume", "Resume an operation"), h.control(ops.Resume))
	Resource(api, post("release", "Let others go ahead of a late operation"), h.release)
	Resource(api, post("settle", "Record the outcome of an unknown or late operation"), h.settle)
	Resource(api, post("stop-following", "End a running operation with its outcome unknown"), h.stopFollowing)
	Resource(api, post("override", "Start a change before its time, as an emergency"), h.override)
}

type operationsQuery struct {
	Search   string `query:"q" doc:"The starts of words of the title, cluster name, requester or note."`
	Team     string `query:"team"`
	Provider string `query:"provider"`
	Cluster  string `query:"cluster" doc:"A cluster's id."`
	State    string `query:"state" doc:"A state, open for any that has yet to end, or attention."`
	Paged
}

func (h OperationAPI) list(ctx context.Context, caller auth.Caller, in *operationsQuery) (lists.Page[ops.Operation], error) {
	return h.Store.Operations(ctx, caller.Scope, filters.Operations{
		Search: in.Search, Team: in.Team, Provider: in.Provider, Cluster: in.Cluster, State: in.State, Paging: in.Paging(),
	})
}

// Submission is an author's go-ahead for a plan.
type Submission struct {
	Plan     string    `json:"plan"`
	Note     string    `json:"note,omitempty" doc:"A word to the approver."`
	Confirm  string    `json:"confirm,omitempty" doc:"The name of what the plan deletes."`
	RunAt    time.Time `json:"runAt,omitzero" doc:"The earliest that it may start."`
	InWindow bool      `json:"inWindow,omitempty" doc:"Wait for the next maintenance window."`
}

func (h OperationAPI) submit(ctx context.Context, caller auth.Caller, in *struct{ Body Submission }) (ops.Operation, error) {
	return h.Change.Submit(ctx, caller, change.Submission(in.Body))
}

// WholeOperation is an operation with what the caller may do about it.
type WholeOperation struct {
	ops.Operation
	Can ops.Abilities `json:"can"`
}

func (h OperationAPI) get(ctx context.Context, caller auth.Caller, in *ByID) (WholeOperation, error) {
	op, err := h.Change.Operation(ctx, caller.Scope, in.ID)
	return WholeOperation{op, change.Abilities(caller, op)}, err
}

// Reason is the body of a decision.
type Reason struct {
	Reason string `json:"reason,omitempty"`
}

// WithReason is the input of a decision on one object. The body may be left out.
type WithReason struct {
	ByID
	Body *Reason
}

// Why is the reason given, if any.
func (in *WithReason) Why() string {
	if in.Body == nil {
		return ""
	}
	return in.Body.Reason
}

// Seen is the part of a decision that says what its author saw.
type Seen struct {
	Revision int `json:"revision,omitempty" doc:"The operation's revision. If given, the decision is refused once the operation has changed."`
}

// OperationDecision is the body of a decision on an operation.
type OperationDecision struct {
	Reason
	Seen
}

// operationRequest is the input of a decision. The body may be left out.
type operationRequest struct {
	ByID
	Body *OperationDecision
}

func (in *operationRequest) parts() (_ change.Ref, reason string) {
	if in.Body == nil {
		return change.Ref{ID: in.ID}, ""
	}
	return change.Ref{ID: in.ID, Revision: in.Body.Revision}, in.Body.Reason.Reason
}

func (h OperationAPI) decide(approve bool) func(context.Context, auth.Caller, *operationRequest) (ops.Operation, error) {
	return func(ctx context.Context, caller auth.Caller, in *operationRequest) (ops.Operation, error) {
		ref, reason := in.parts()
		return h.Change.Decide(ctx, caller, ref, approve, reason)
	}
}

func (h OperationAPI) control(control ops.Control) func(context.Context, auth.Caller, *operationRequest) (ops.Operation, error) {
	return func(ctx context.Context, caller auth.Caller, in *operationRequest) (ops.Operation, error) {
		ref, _ := in.parts()
		return h.Change.Control(ctx, caller, ref, control)
	}
}

func (h OperationAPI) release(ctx context.Context, caller auth.Caller, in *operationRequest) (ops.Operation, error) {
	ref, reason := in.parts()
	return h.Change.Release(ctx, caller, ref, reason)
}

func (h OperationAPI) stopFollowing(ctx context.Context, caller auth.Caller, in *operationRequest) (ops.Operation, error) {
	ref, reason := in.parts()
	return h.Change.StopFollowing(ctx, caller, ref, reason)
}

func (h OperationAPI) override(ctx context.Context, caller auth.Caller, in *operationRequest) (ops.Operation, error) {
	ref, reason := in.parts()
	return h.Change.Override(ctx, caller, ref, reason)
}

// Settlement is what an admin found out.
type Settlement struct {
	Succeeded bool   `json:"succeeded"`
	Reason    string `json:"reason"`
	Seen
}

type settleRequest struct {
	ByID
	Body Settlement
}

func (h OperationAPI) settle(ctx context.Context, caller auth.Caller, in *settleRequest) (ops.Operation, error) {
	return h.Change.Settle(ctx, caller, change.Ref{ID: in.ID, Revision: in.Body.Revision}, in.Body.Succeeded, in.Body.Reason)
}

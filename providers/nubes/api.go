package nubes

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"example.com/watchbill/providers/rest"
	"example.com/watchbill/providers/sample"
)

const (
	pageSize     = 100
	maxInstances = 100_000
	listTries    = 3
	listFields   = "instanceUid,displayName,serviceId,explainedStatus,isDeleted,lastOperationUid,instanceConfigDtCreated"
	jobFields    = "operation,dtSubmit,submitResult,dtStart,dtFinish,isSuccessful,errorLog,updaterLogin,stages"
)

func (c *client) service(ctx context.Context, id int) (service, error) {
	s, err := get[service](ctx, c, "/services/"+strconv.Itoa(id), "svc")
	s.ID = id
	return s, err
}

type operationForm struct {
	Params []param `json:"cfsParams"`
}

// params reads an operation's form. The second call is the older API's, where the gateway lacks the first.
func (c *client) params(ctx context.Context, op operationRef) ([]param, error) {
	id := strconv.Itoa(op.ID.integer())
	f, err := get[operationForm](ctx, c, "/instanceOperations/default/"+id, "svcOperation")
	if status := rest.StatusOf(err); status == http.StatusNotFound || status == http.StatusInternalServerError {
		f, err = get[operationForm](ctx, c, "/serviceOperation/"+id, "svcOperation")
	}
	if len(f.Params) > maxParams {
		return nil, unexpected("%s has more than %d parameters", op.Name, maxParams)
	}
	for i, p := range f.Params {
		if p.Code == "" || p.ID.integer() <= 0 {
			return nil, unexpected("a parameter of %s has no code or no id", op.Name)
		}
		if err := f.Params[i].readMembers(0); err != nil {
			return nil, unexpected("the parameter %s: %v", p.Code, err)
		}
	}
	sortParams(f.Params)
	return f.Params, err
}

func (c *client) instance(ctx context.Context, uid string) (instance, error) {
	in, err := get[instance](ctx, c, "/instances/"+url.PathEscape(uid), "instance")
	if err == nil && !strings.EqualFold(in.UID, uid) {
		err = unexpected("asked for the instance %s, it gave another", uid)
	}
	in.UID = uid
	return in, err
}

// marked returns the uid of the live instance among rows whose description is the marker, if there is one.
func (c *client) marked(ctx context.Context, rows []listed, marker string) (string, error) {
	for _, row := range rows {
		if row.isDeleted() {
			continue
		}
		in, err := c.instance(ctx, row.UID)
		if err != nil {
			return "", err
		}
		if in.Description.text() == marker {
			return in.UID, nil
		}
	}
	return "", nil
}

func (c *client) job(ctx context.Context, uid string) (job, error) {
	return get[job](ctx, c, "/instanceOperations/"+url.PathEscape(uid)+"?fields="+jobFields, "instanceOperation")
}

func liveOf(service int) url.Values {
	return url.Values{"serviceId": {strconv.Itoa(service)}, "isDeleted": {"false"}}
}

var errListMoved = unexpected("the list of instances changed or ended early while it was being read")

// instances returns the whole list or an error. Filters are applied again here,
// since the API ignores those it does not know.
func (c *client) instances(ctx context.Context, filter url.Values) (rows []listed, err error) {
	for range listTries {
		rows, err = c.pages(ctx, maps.Clone(filter))
		if !errors.Is(err, errListMoved) {
			break
		}
	}
	kept := rows[:0]
	for _, row := range rows {
		otherService := filter.Has("serviceId") && row.Service.text() != filter.Get("serviceId")
		if !otherService && (!filter.Has("isDeleted") || !row.isDeleted()) {
			kept = append(kept, row)
		}
	}
	return kept, err
}

func (c *client) pages(ctx context.Context, query url.Values) (rows []listed, err error) {
	query.Set("fields", listFields)
	query.Set("pageSize", strconv.Itoa(pageSize))
	seen := map[string]bool{}
	var total scalar
	for number := 1; len(rows) < maxInstances; number++ {
		query.Set("page", strconv.Itoa(number))
		answer, err := c.read(ctx, "/instances?"+query.Encode())
		if err != nil {
			return nil, err
		}
		var page struct {
			Total   scalar
			Results []listed
		}
		sample.DecodedInto(ctx, "/instances", &page)
		if json.Unmarshal(answer, &page) != nil || page.Results == nil {
			return nil, unexpected("the list of instances has no results")
		}
		before := len(rows)
		for _, row := range page.Results {
			row.UID = strings.ToLower(row.UID)
			if !isUUID(row.UID) || !row.Service.isSet() {
				return nil, unexpected("a listed instance has no uid or no service")
			}
			if !seen[row.UID] {
				seen[row.UID] = true
				rows = append(rows, row)
			}
		}
		switch {
		case number > 1 && page.Total != total:
			return nil, errListMoved
		case page.Total.isSet() && len(rows) >= page.Total.integer(), !page.Total.isSet() && len(page.Results) == 0:
			return rows, nil
		case len(rows) == before:
			return nil, errListMoved
		}
		total = page.Total
	}
	return nil, unexpected("it lists more than %d instances", maxInstances)
}

package sim

import (
	"slices"
	"strconv"
	"time"
)

// event is an entry of the organization's audit trail.
type event struct {
	ID           string    `json:"id"`
	Name         string    `json:"eventName"`
	ResourceType string    `json:"resourceType"`
	ResourceID   string    `json:"resourceId"`
	ResourceName string    `json:"resourceName"`
	Operator     string    `json:"operator"`
	Source       string    `json:"source"`
	HasTask      bool      `json:"hasTask"`
	Result       string    `json:"resultStatus"`
	Created      time.Time `json:"createdAt"`
}

// logEvent records a write that a database has accepted. The vendor does not document the names of events.
func (s *Server) logEvent(c *call, hasTask bool) {
	s.events = append(s.events, event{
		ID: "event-" + strconv.Itoa(len(s.events)+1), Name: c.Pattern, Operator: c.operator, Source: "user", HasTask: hasTask,
		ResourceType: "cluster", ResourceID: c.db.ID, ResourceName: c.db.Name, Result: "success", Created: s.now,
	})
}

func (s *Server) listEvents(c *call) (any, error) {
	from, to, err := c.period("start", "end")
	if err != nil {
		return nil, err
	}
	var list []event
	for _, e := range slices.Backward(s.events) {
		if created := e.Created.Unix(); created >= from && created <= to {
			list = append(list, e)
		}
	}
	return numberedPage(c, list), nil
}

package ack

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

// timestamp reads RFC 3339 and epoch milliseconds. Any other time is left zero:
// the service also writes some without a zone, and none is worth failing a listing for.
type timestamp struct{ time.Time }

func (t *timestamp) UnmarshalJSON(raw []byte) error {
	t.Time = parseTime(strings.Trim(string(raw), `"`))
	return nil
}

func parseTime(text string) time.Time {
	if milliseconds, err := strconv.ParseInt(text, 10, 44); err == nil && milliseconds > 0 {
		return time.UnixMilli(milliseconds).UTC()
	}
	// An offset can carry a time past the years that JSON holds.
	if parsed, err := time.Parse(time.RFC3339, text); err == nil && parsed.Unix() > 0 && parsed.UTC().Year() <= 9999 {
		return parsed.UTC()
	}
	return time.Time{}
}

// cluster is what both the list and the detail call give.
type cluster struct {
	ID            string                        `json:"cluster_id"`
	Name          string                        `json:"name"`
	State         string                        `json:"state"`
	Version       string                        `json:"current_version"`
	NextVersion   string                        `json:"next_version"`
	Type          string                        `json:"cluster_type"`
	Spec          string                        `json:"cluster_spec"`
	Profile       string                        `json:"profile"`
	ResourceGroup string                        `json:"resource_group_id"`
	VPC           string                        `json:"vpc_id"`
	VSwitches     []string                      `json:"vswitch_ids"`
	SecurityGroup string                        `json:"security_group_id"`
	Size          int                           `json:"size"`
	Created       timestamp                     `json:"created"`
	Tags          []struct{ Key, Value string } `json:"tags"`
}

type clusterDetail struct {
	cluster
	WorkerRole string                `json:"worker_ram_role_name"`
	AutoMode   struct{ Enable bool } `json:"auto_mode"`
}

type node struct {
	Name           string    `json:"node_name"`
	InstanceID     string    `json:"instance_id"`
	Pool           string    `json:"nodepool_id"`
	Status         string    `json:"node_status"`
	State          string    `json:"state"`
	InstanceStatus string    `json:"instance_status"`
	InstanceType   string    `json:"instance_type"`
	Billing        string    `json:"instance_charge_type"`
	Image          string    `json:"image_id"`
	Addresses      []string  `json:"ip_address"`
	Error          string    `json:"error_message"`
	Created        timestamp `json:"creation_time"`
}

// key is the instance's ID; an edge node may have only a name.
func (n node) key() string   { return cmp.Or(n.InstanceID, n.Name) }
func (n node) title() string { return cmp.Or(n.Name, n.InstanceID) }
func (n node) ready() bool   { return strings.EqualFold(n.Status, "Ready") }

type event struct {
	Type, Subject string
	Time          timestamp
	Data          struct{ Level, Reason, Message string }
}

type vulnerability struct {
	Name        string `json:"name"`
	Title       string `json:"alias_name"`
	Necessity   string `json:"necessity"`
	NeedsReboot bool   `json:"need_reboot"`
	nodes       []string
}

type versionMetadata struct {
	Images []struct {
		ID   string `json:"image_id"`
		Name string `json:"image_name"`
		Type string `json:"image_type"`
	}
	Runtimes []struct{ Name, Version string }
	Upgrades []string `json:"upgradable_versions"`
}

// The answers that wrap what is wanted of them.
type (
	addonsAnswer     struct{ Addons []struct{ Name string } }
	poolsAnswer      struct{ Nodepools []document }
	policiesAnswer   struct{ Items []policy }
	prechecksAnswer  struct{ Checks []listedPrecheck }
	kubeconfigAnswer struct{ Config string }

	vulnerabilitiesAnswer struct {
		Purchased bool `json:"vuls_fix_service_purchased"`
		Records   []struct {
			Node string          `json:"node_name"`
			List []vulnerability `json:"vul_list"`
		} `json:"vul_records"`
	}
)

// The answers to writes.
type (
	taskAnswer struct {
		Task string `json:"task_id"`
	}
	createAnswer struct {
		taskAnswer
		Pool string `json:"nodepool_id"`
	}
	precheckAnswer struct {
		ID string `json:"check_id"`
	}
)

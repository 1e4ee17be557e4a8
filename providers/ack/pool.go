package ack

import (
	"cmp"
)

// The paths of the settings that the code reads, beyond the table of fields.
const (
	pathName           = "nodepool_info.name"
	pathType           = "nodepool_info.type"
	pathAutoMode       = "auto_mode.enable"
	pathAutoscale      = "auto_scaling.enable"
	pathMin            = "auto_scaling.min_instances"
	pathMax            = "auto_scaling.max_instances"
	pathSize           = "scaling_group.desired_size"
	pathTypes          = "scaling_group.instance_types"
	pathVSwitches      = "scaling_group.vswitch_ids"
	pathBilling        = "scaling_group.instance_charge_type"
	pathImageType      = "scaling_group.image_type"
	pathPassword       = "scaling_group.login_password"
	pathLabels         = "kubernetes_config.labels"
	pathTaints         = "kubernetes_config.taints"
	pathKubelet        = "node_config.kubelet_configuration"
	pathManaged        = "management.enable"
	pathAutoRepair     = "management.auto_repair"
	pathAutoUpgrade    = "management.auto_upgrade"
	pathUpgradeOS      = "management.auto_upgrade_policy.auto_upgrade_os"
	pathUpgradeRuntime = "management.auto_upgrade_policy.auto_upgrade_runtime"
	pathAutoPatch      = "management.auto_vul_fix"
	pathApproval       = "management.auto_repair_policy.approval_required"
	pathReboot         = "management.auto_repair_policy.restart_node"
	pathParallel       = "management.auto_repair_policy.max_parallel_repairing_nodes"
	pathThreshold      = "management.auto_repair_policy.max_unhealthy_nodes_threshold"
	pathPolicy         = "management.auto_repair_policy.auto_repair_policy_id"
	pathUpdateNodes    = "update_nodes"
)

// pool is a node pool as ACK describes it, or as a request would leave it.
type pool struct{ document }

func (p pool) id() string       { return p.text("nodepool_info.nodepool_id") }
func (p pool) name() string     { return cmp.Or(p.text(pathName), p.id()) }
func (p pool) kind() string     { return cmp.Or(p.text(pathType), "ess") }
func (p pool) state() string    { return p.text("status.state") }
func (p pool) total() int       { return p.number("status.total_nodes") }
func (p pool) autoscaled() bool { return p.flag(pathAutoscale) || p.flag(pathAutoMode) }

// manages reports whether a part of pool management is on. Each part is, unless it is switched off.
func (p pool) manages(path string) bool { return p.flag(pathManaged) && p.at(path) != false }

// autoModeMaximum is the largest size of an auto-mode pool that names none.
const autoModeMaximum = 50

// ceiling is the most nodes that the pool can have without anyone being asked.
func (p pool) ceiling() int {
	switch {
	case p.flag(pathAutoMode) && p.at(pathMax) == nil:
		return autoModeMaximum
	case p.autoscaled():
		return p.number(pathMax)
	}
	return p.desired()
}

// desired is the number of nodes that the pool is heading for.
func (p pool) desired() int {
	switch {
	case p.autoscaled():
		return max(p.total(), p.number(pathMin))
	case p.kind() != "ess" || p.at(pathSize) == nil:
		return p.total()
	}
	return p.number(pathSize)
}

func yesOrNo(yes bool) string {
	if yes {
		return "Yes"
	}
	return "No"
}

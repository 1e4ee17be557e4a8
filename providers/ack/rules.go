package ack

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	utilversion "k8s.io/apimachinery/pkg/util/version"

	"example.com/watchbill/internal/model/fleet"
)

// rule ties settings together. With no severity it refuses the form, beside the field at its
// path; with one it adds a consequence to the plan. A path with [] is checked for each row.
type rule struct {
	path     string
	severity fleet.Severity
	applies  func(*view) bool
	text     string
}

func refuse(path, text string, when func(*view) bool) rule { return rule{path, "", when, text} }

func warn(text string, when func(*view) bool) rule { return rule{"", fleet.Warning, when, text} }

// askAgain refuses an edit of pool management that leaves out a switch which ACK never reports. If ACK reset it, nobody would see.
func askAgain(path string) rule {
	return refuse(path, "Choose this too. ACK does not report it, and may reset it when management changes.", func(v *view) bool {
		upgradesAsBefore := v.pool.manages(pathAutoUpgrade) && v.after.manages(pathAutoUpgrade) && !v.after.flag(pathAutoMode)
		return upgradesAsBefore && v.sends("management") && !v.sends(path)
	})
}

// view shows a rule the pool as the request would leave it. It notes whether the rule read
// anything that the request changes, so that an edit is not blamed for what was there before.
type view struct {
	*poolForm
	after   pool
	changes document
	row     document
	touched bool
}

func (v *view) get(path string) any {
	if listPath, name, inRow := strings.Cut(path, "[]."); inRow {
		v.get(listPath)
		return v.row[name]
	}
	v.touched = v.touched || v.changes.at(path) != nil
	return v.after.at(path)
}

func (v *view) on(path string) bool { return v.get(path) == true }

func (v *view) set(path string) bool {
	value := v.get(path)
	list, isList := value.([]any)
	return value != nil && value != "" && (!isList || len(list) > 0)
}

// sends reports whether the request itself gives the setting a value.
func (v *view) sends(path string) bool { return v.changes.at(path) != nil && v.set(path) }

func (v *view) text(path string) string {
	text, _ := v.get(path).(string)
	return text
}

func (v *view) number(path string) float64 {
	number, _ := v.get(path).(float64)
	return number
}

func (v *view) is(path string, values ...string) bool { return slices.Contains(values, v.text(path)) }
func (v *view) among(path string, values ...float64) bool {
	return slices.Contains(values, v.number(path))
}

// manages is pool.manages, with its reads noted.
func (v *view) manages(path string) bool { return v.on(pathManaged) && v.get(path) != false }

// before reports whether the cluster is known to be older than a version.
func (v *view) before(version string) bool {
	running, err := utilversion.ParseGeneric(v.cluster.Version)
	return err == nil && running.LessThan(utilversion.MustParseGeneric(version))
}

func (v *view) from(version string) bool { return v.cluster.Version != "" && !v.before(version) }
func (v *view) isECS() bool              { return v.after.kind() == "ess" }
func (v *view) dedicated() bool          { return v.cluster.Type != "ManagedKubernetes" }

const (
	sg       = "scaling_group."
	disk     = sg + "data_disks[]."
	selector = sg + "instance_patterns[]."
	surge    = "management.upgrade_config.surge"
	naming   = "kubernetes_config.node_name_mode"
)

var (
	namingShape = regexp.MustCompile(`^customized,[a-z][A-Za-z0-9]*([.-][A-Za-z0-9]+)*,(ip|[5-9]|1[0-2]),` +
		`([A-Za-z][A-Za-z0-9]*([.-][A-Za-z0-9]+)*)?$`)
	reservedTag = regexp.MustCompile(`^(aliyun|acs:)|https?://`)
	mlpsImage   = regexp.MustCompile(`^AliyunLinux($|Security$|UEFI$|3)`)
	recentType  = regexp.MustCompile(`^ecs\.[a-z]+[7-9]`)
	builtInRole = regexp.MustCompile(`^Kubernetes(Master|Worker)Role-`)
)

var poolRules = []rule{
	refuse(pathName, "The cluster already has a node pool of this name.", func(v *view) bool {
		name := v.text(pathName)
		return slices.ContainsFunc(v.pools, func(other pool) bool { return other.name() == name && other.id() != v.pool.id() })
	}),
	refuse(pathAutoMode, "Auto mode needs a cluster that is in auto mode.", func(v *view) bool {
		return v.on(pathAutoMode) && !v.cluster.AutoMode.Enable
	}),

	refuse(pathMin, "The minimum cannot be above the maximum.", func(v *view) bool {
		return v.after.autoscaled() && v.set(pathMax) && v.number(pathMin) > v.number(pathMax)
	}),
	refuse(pathMin, "Give a minimum, which may be 0.", func(v *view) bool {
		return v.on(pathAutoscale) && v.changes.at(pathAutoscale) != nil && v.changes.at(pathMin) == nil
	}),
	refuse(pathMax, "Give a maximum.", func(v *view) bool {
		return v.on(pathAutoscale) && v.changes.at(pathAutoscale) != nil && v.changes.at(pathMax) == nil
	}),
	refuse(pathSize, "Say how many nodes the pool keeps once it stops autoscaling.", func(v *view) bool {
		return v.pool.autoscaled() && !v.on(pathAutoscale) && v.changes.at(pathSize) == nil
	}),
	refuse(pathSize, shrinkRefusal, func(v *view) bool { return v.sends(pathSize) && v.number(pathSize) < float64(v.pool.total()) }),
	warn("ACK advises at least two nodes, so that the cluster's add-ons keep running.", func(v *view) bool {
		return v.creating() && v.sends(pathSize) && v.number(pathSize) < 2
	}),
	warn("A deployment set holds 20 nodes in a zone by default, and this pool may need more.", func(v *view) bool {
		v.get(pathSize)
		v.get(pathMax)
		return v.set(sg+"deploymentset_id") && v.set(pathVSwitches) && v.after.ceiling() > 20*len(v.after.texts(pathVSwitches))
	}),

	refuse(pathAutoRepair, "Automatic repair needs the add-on "+problemDetector+", which the cluster lacks.", func(v *view) bool {
		return v.manages(pathAutoRepair) && v.addons != nil && !slices.Contains(v.addons, problemDetector)
	}),
	refuse(pathThreshold, "This cannot be below the number of repairs at once.", func(v *view) bool {
		return isBelow(v.text(pathThreshold), v.text(pathParallel))
	}),
	refuse(pathPolicy, "A repair policy needs a Pro cluster.", func(v *view) bool {
		return v.sends(pathPolicy) && !strings.HasPrefix(v.cluster.Spec, "ack.pro.")
	}),
	warn("The policy replaces the reboot switch, and ACK has no way to unbind it.", func(v *view) bool { return v.sends(pathPolicy) }),
	warn("Approval covers hardware faults only: for a failed kubelet or runtime, ACK may drain and reboot a node without asking.",
		func(v *view) bool {
			return v.manages(pathAutoRepair) && v.on(pathApproval) && v.get(pathReboot) != false && v.after.customPolicy() == ""
		}),
	askAgain(pathUpgradeOS),
	askAgain(pathUpgradeRuntime),
	refuse(surge+"_percentage", "Give spare nodes as a number or as a share, not both.", func(v *view) bool {
		return v.number(surge) > 0 && v.number(surge+"_percentage") > 0
	}),
	warn("There would be more spare nodes during an upgrade than the pool has now.", func(v *view) bool {
		return v.number(surge) > float64(v.pool.total())
	}),

	refuse("kubernetes_config.cpu_policy", "This needs Kubernetes 1.12.6 or later.", func(v *view) bool {
		return v.is("kubernetes_config.cpu_policy", "static") && v.before("1.12.6")
	}),
	refuse("kubernetes_config.runtime", "Docker ends with Kubernetes 1.22.", func(v *view) bool {
		return v.is("kubernetes_config.runtime", "docker") && v.from("1.23")
	}),
	refuse("kubernetes_config.runtime", "The sandboxed runtime ends with Kubernetes 1.31.", func(v *view) bool {
		return v.is("kubernetes_config.runtime", "Sandboxed-Container.runv") && v.from("1.32")
	}),
	refuse(naming, "Write it as customized,PREFIX,ip,SUFFIX. The suffix may be empty; "+
		"both use letters, digits, and single dots or hyphens, "+
		"and the name starts and ends with a lower-case letter or a digit.",
		func(v *view) bool {
			mode := v.text(naming)
			return strings.HasPrefix(mode, "customized") && (!namingShape.MatchString(mode) || unicode.IsUpper(rune(mode[len(mode)-1])))
		}),
	refuse(naming, "With a 15-character address between them, the prefix and suffix would make a name longer than 64 characters.",
		func(v *view) bool {
			parts := strings.Split(v.text(naming), ",")
			return len(parts) == 4 && len(parts[1])+len("255.255.255.255")+len(parts[3]) > 64
		}),
	refuse(pathLabels+"[].key", "ACK uses this label for repairs, and setting it here could approve them.", func(v *view) bool {
		return v.isRepairLabel(v.text(pathLabels + "[].key"))
	}),
	refuse(pathUpdateNodes, "A node of this pool is waiting for approval, and relabelling it could count as one. Decide on its repair first.",
		func(v *view) bool {
			return v.on(pathUpdateNodes) && slices.ContainsFunc(v.Cluster.Faults, func(f fleet.Fault) bool { return f.Group == v.pool.id() })
		}),

	refuse(pathVSwitches, "Give at least one vSwitch.", func(v *view) bool { return v.isECS() && !v.set(pathVSwitches) }),
	refuse(pathTypes, "Give at least one instance type, or choose them by attributes.", func(v *view) bool {
		return v.isECS() && !v.on(pathAutoMode) && !v.set(pathTypes) && !v.set(sg+"instance_patterns")
	}),
	refuse(sg+"instance_patterns", "Give instance types or selectors, not both.", func(v *view) bool {
		return v.set(pathTypes) && v.set(sg+"instance_patterns")
	}),
	refuse(selector+"max_cpu_cores", spanRefusal, func(v *view) bool { return v.outsideSpan("cpu_cores") }),
	refuse(selector+"max_memory_size", spanRefusal, func(v *view) bool { return v.outsideSpan("memory_size") }),
	refuse(sg+"enable_high_density_mode", "High-density disks need instance types given by name.", func(v *view) bool {
		return v.on(sg+"enable_high_density_mode") && !v.set(pathTypes)
	}),

	refuse(sg+"period_unit", "A subscription needs a unit.", func(v *view) bool {
		return v.is(pathBilling, "PrePaid") && !v.set(sg+"period_unit")
	}),
	refuse(sg+"period", "A subscription runs 1 to 4 weeks.", func(v *view) bool {
		return v.subscribedBy("Week") && !v.among(sg+"period", 1, 2, 3, 4)
	}),
	refuse(sg+"period", "A subscription runs 1 to 9, 12, 24, 36, 48 or 60 months.", func(v *view) bool {
		return v.subscribedBy("Month") && !v.among(sg+"period", 1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 24, 36, 48, 60)
	}),
	refuse(sg+"auto_renew_period", "A renewal runs 1 to 3 weeks.", func(v *view) bool {
		return v.subscribedBy("Week") && v.on(sg+"auto_renew") && !v.among(sg+"auto_renew_period", 0, 1, 2, 3)
	}),
	refuse(sg+"auto_renew_period", "A renewal runs 1, 2, 3, 6, 12, 24, 36, 48 or 60 months.", func(v *view) bool {
		return v.subscribedBy("Month") && v.on(sg+"auto_renew") && !v.among(sg+"auto_renew_period", 0, 1, 2, 3, 6, 12, 24, 36, 48, 60)
	}),
	warn("New nodes are paid for in advance, and are not released when they are removed.", func(v *view) bool {
		return v.is(pathBilling, "PrePaid")
	}),
	warn("Spot instances are pay-as-you-go, so ACK may ignore the spot setting of a subscription.", func(v *view) bool {
		return v.spot() && v.is(pathBilling, "PrePaid")
	}),
	warn("Spot instances are to be bought up to a price, but no price is given.", func(v *view) bool {
		return v.is(sg+"spot_strategy", "SpotWithPriceLimit") && !v.set(sg+"spot_price_limit")
	}),
	warn("Choosing the cheapest does nothing with one instance type and no spot instances.", func(v *view) bool {
		types, _ := v.get(pathTypes).([]any)
		return v.is(sg+"multi_az_policy", "COST_OPTIMIZED") && len(types) < 2 && !v.spot()
	}),
	refuse(sg+"private_pool_options.id", "Name the private pool.", func(v *view) bool {
		return v.is(sg+"private_pool_options.match_criteria", "Target") && !v.set(sg+"private_pool_options.id")
	}),
	refuse(sg+"resource_pool_options.strategy", "Use one reservation or several, not both. "+
		"To move from one to the other, switch the first off in a change of its own.", func(v *view) bool {
		one := v.changes.at(sg+"private_pool_options") != nil || v.is(sg+"private_pool_options.match_criteria", "Open", "Target")
		return v.sends(sg+"resource_pool_options") && one
	}),
	refuse(sg+"resource_pool_options.private_pool_ids", "Name the private pools.", func(v *view) bool {
		return v.is(sg+"resource_pool_options.strategy", "PrivatePoolOnly") && !v.set(sg+"resource_pool_options.private_pool_ids")
	}),

	refuse(pathPassword, "Give a key pair or a password, not both.", func(v *view) bool {
		return v.sends(pathPassword) && v.set(sg+"key_pair")
	}),
	refuse(pathPassword, "ContainerOS takes only a key pair.", func(v *view) bool {
		return v.sends(pathPassword) && v.is(pathImageType, "ContainerOS")
	}),
	refuse(pathPassword, "Use at least three of: upper case, lower case, digits, symbols.", func(v *view) bool {
		return v.sends(pathPassword) && characterClasses(v.text(pathPassword)) < 3
	}),
	warn("ACK says that a pool which it looks after takes only a key pair, so it may refuse the password.", func(v *view) bool {
		return v.sends(pathPassword) && v.on(pathManaged)
	}),
	warn("Each new node gets a public address.", func(v *view) bool { return v.number(sg+"internet_max_bandwidth_out") > 0 }),
	refuse(sg+"soc_enabled", "MLPS hardening needs Alibaba Cloud Linux 2 or 3.", func(v *view) bool {
		return v.on(sg+"soc_enabled") && v.set(pathImageType) && !mlpsImage.MatchString(v.text(pathImageType))
	}),
	refuse(sg+"soc_enabled", "Choose one kind of hardening.", func(v *view) bool {
		return v.on(sg+"soc_enabled") && v.on(sg+"security_hardening_os")
	}),
	refuse(sg+"ram_role_name", "A role of the pool's own needs a managed cluster of Kubernetes 1.22 or later.", func(v *view) bool {
		return v.set(sg+"ram_role_name") && (v.dedicated() || v.before("1.22"))
	}),
	warn("ACK refuses a role named like its own, unless it is this cluster's worker role.", func(v *view) bool {
		return builtInRole.MatchString(v.text(sg+"ram_role_name")) && !v.is(sg+"ram_role_name", v.cluster.WorkerRole)
	}),
	refuse(sg+"instance_metadata_options.http_tokens", "This needs a managed cluster of Kubernetes 1.28 or later.", func(v *view) bool {
		return v.is(sg+"instance_metadata_options.http_tokens", "required") && (v.dedicated() || v.before("1.28"))
	}),
	refuse(sg+"tags[].key", tagRefusal, func(v *view) bool { return reservedTag.MatchString(v.text(sg + "tags[].key")) }),
	refuse(sg+"tags[].value", tagRefusal, func(v *view) bool { return reservedTag.MatchString(v.text(sg + "tags[].value")) }),

	warn("Instance types of the seventh generation and later take only ESSD disks, so ACK may refuse this or start no nodes.",
		func(v *view) bool { return v.hasRecentInstances() && v.hasOldDisks() }),
	burstRule(sg + "system_disk_"), iopsRule(sg+"system_disk_", 0), burstRule(disk), iopsRule(disk, 120),
	tierRule("PL2", 461), tierRule("PL3", 1261),
}

const (
	problemDetector = "ack-node-problem-detector"
	shrinkRefusal   = "ACK would pick the nodes to remove, and would not drain them. Use Scale in to choose them."
	spanRefusal     = "The most must lie between the least and four times the least."
	tagRefusal      = "A tag cannot start with aliyun or acs:, or hold a URL."
)

func (v *view) spot() bool { return v.is(sg+"spot_strategy", "SpotWithPriceLimit", "SpotAsPriceGo") }

func (v *view) hasRecentInstances() bool {
	return v.set(pathTypes) && slices.ContainsFunc(v.after.texts(pathTypes), recentType.MatchString)
}

// hasOldDisks reports a disk from before ESSD, which is also what ACK makes of one without a type.
func (v *view) hasOldDisks() bool {
	var categories []string
	if !v.on(pathAutoMode) && !v.set(sg+"system_disk_categories") {
		categories = append(categories, v.text(sg+"system_disk_category"))
	}
	disks, _ := v.get(sg + "data_disks").([]any)
	for _, row := range disks {
		settings, _ := row.(map[string]any)
		categories = append(categories, document(settings).text("category"))
	}
	return slices.ContainsFunc(categories, func(category string) bool {
		return slices.Contains([]string{"", "cloud", "cloud_efficiency", "cloud_ssd"}, category)
	})
}

func (v *view) subscribedBy(unit string) bool {
	return v.is(pathBilling, "PrePaid") && v.is(sg+"period_unit", unit)
}

func (v *view) outsideSpan(attribute string) bool {
	least := selector + "min_" + attribute
	most := selector + "max_" + attribute
	return v.set(least) && v.set(most) && (v.number(most) < v.number(least) || v.number(most) > 4*v.number(least))
}

func (v *view) isRepairLabel(key string) bool {
	for _, each := range v.policies {
		if slices.ContainsFunc(each.questions(), func(q question) bool { return q.Inquiring.Key == key || q.Approved.Key == key }) {
			return true
		}
	}
	return key == needsRepair || key == poolLabel || isStepLabel(key)
}

func burstRule(prefix string) rule {
	return refuse(prefix+"bursting_enabled", "Only an ESSD AutoPL disk can burst.", func(v *view) bool {
		return v.on(prefix+"bursting_enabled") && !v.is(prefix+"category", "cloud_auto")
	})
}

func iopsRule(prefix string, defaultSize float64) rule {
	return refuse(prefix+"provisioned_iops", "Extra IOPS need an ESSD AutoPL disk, and are at most 950 for each GiB, less 1800.",
		func(v *view) bool {
			iops := v.number(prefix + "provisioned_iops")
			size := v.number(prefix + "size")
			if size == 0 {
				size = defaultSize
			}
			return iops > 0 && (!v.is(prefix+"category", "cloud_auto") || size > 0 && iops > 1000*size-min(1800+50*size, 50000))
		})
}

func tierRule(level string, leastGiB int) rule {
	return refuse(sg+"system_disk_size", level+" needs at least "+strconv.Itoa(leastGiB)+" GiB.", func(v *view) bool {
		return v.is(sg+"system_disk_performance_level", level) &&
			v.set(sg+"system_disk_size") && v.number(sg+"system_disk_size") < float64(leastGiB)
	})
}

// isBelow compares two limits if both are counts or both are percentages.
func isBelow(limit, other string) bool {
	a, aIsShare := strings.CutSuffix(limit, "%")
	b, bIsShare := strings.CutSuffix(other, "%")
	x, errA := strconv.ParseFloat(a, 64)
	y, errB := strconv.ParseFloat(b, 64)
	return errA == nil && errB == nil && aIsShare == bIsShare && x < y
}

func characterClasses(password string) (classes int) {
	isSymbol := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for _, isOfClass := range []func(rune) bool{unicode.IsUpper, unicode.IsLower, unicode.IsDigit, isSymbol} {
		if strings.ContainsFunc(password, isOfClass) {
			classes++
		}
	}
	return classes
}

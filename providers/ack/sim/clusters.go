package sim

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// paging names the parts of one paged call; the service spells them in more than one way.
type paging struct {
	items, info, number, size string
	defaultSize, maxSize      int
}

// snakePaging takes the lowest limit that any of the vendor's SDKs gives for such a list.
func snakePaging(items string, defaultSize int) paging {
	return paging{items: items, info: "page_info", number: "page_number", size: "page_size", defaultSize: defaultSize, maxSize: 50}
}

func (s *Server) paged(c *call, all []object, p paging) (any, *refusal) {
	page, errPage := strconv.Atoi(cmp.Or(c.query.Get(p.number), "1"))
	size, errSize := strconv.Atoi(cmp.Or(c.query.Get(p.size), strconv.Itoa(p.defaultSize)))
	if errPage != nil || errSize != nil || page < 1 || size < 1 || size > p.maxSize {
		return nil, invalid("%s starts at 1, and %s must be in [1, %d]", p.number, p.size, p.maxSize)
	}
	size = min(size, s.pageLimit)
	start := min(min(page-1, len(all))*size, len(all))
	return object{
		p.items: append([]object{}, all[start:min(start+size, len(all))]...),
		p.info:  object{"page_number": page, "page_size": size, "total_count": len(all)},
	}, nil
}

func (c *cluster) summary() object {
	size, tags := 0, []object{}
	for _, p := range c.Pools {
		size += len(p.Nodes)
	}
	for _, key := range slices.Sorted(maps.Keys(c.Tags)) {
		tags = append(tags, object{"key": key, "value": c.Tags[key]})
	}
	return object{
		"cluster_id": c.ID, "name": c.Name, "state": c.State, "region_id": Region, "size": size, "tags": tags,
		"cluster_type": "ManagedKubernetes", "cluster_spec": c.Spec, "profile": c.Profile, "current_version": c.Version,
		"created": stamp(c.Created), "updated": stamp(c.Created), "deletion_protection": true,
		"vpc_id": "vpc-" + c.ID[1:21], "vswitch_ids": c.VSwitches, "security_group_id": "sg-" + c.ID[1:21],
		"resource_group_id": "rg-" + c.ID[1:16], "next_version": c.nextVersion(),
	}
}

func (s *Server) listClusters(c *call) (any, *refusal) {
	var clusters []object
	for _, each := range s.account.Clusters {
		if c.region == Region && strings.Contains(each.Name, c.query.Get("name")) && cmp.Or(c.query.Get("cluster_id"), each.ID) == each.ID {
			clusters = append(clusters, each.summary())
		}
	}
	return s.paged(c, clusters, snakePaging("clusters", 10))
}

func (s *Server) describeCluster(c *call) (any, *refusal) {
	return overlay(c.cluster.summary(), object{
		"auto_mode": object{"enable": c.cluster.AutoMode}, "worker_ram_role_name": "KubernetesWorkerRole-" + c.cluster.ID[1:9],
	}), nil
}

func (s *Server) listAddons(c *call) (any, *refusal) {
	addons := []object{}
	for _, name := range c.cluster.Addons {
		addons = append(addons, object{"name": name, "state": "active", "version": "1.2.41"})
	}
	return object{"addons": addons}, nil
}

func (s *Server) listVersions(c *call) (any, *refusal) {
	if c.query.Get("Region") == "" || c.query.Get("ClusterType") == "" {
		return nil, invalid("Region and ClusterType are required")
	}
	image := func(id, name, family string) object {
		return object{"image_id": id, "image_name": name, "image_type": family}
	}
	version := c.query.Get("KubernetesVersion")
	metadata := object{
		"version": cmp.Or(version, currentVersion),
		"images": []object{
			image(newerImage, "Alibaba Cloud Linux 3, December 2026", "AliyunLinux3"),
			image(currentImage, "Alibaba Cloud Linux 3, September 2026", "AliyunLinux3"),
			image("lifsea_3_x64_10G_containerd_20261120.qcow2", "ContainerOS 3", "ContainerOS"),
		},
		"runtimes": []object{{"name": "containerd", "version": "2.1.4"}, {"name": "containerd", "version": "1.6.38"}},
	}
	if version != "" && c.query.Get("QueryUpgradableVersion") == "true" {
		metadata["upgradable_versions"] = upgradesOf(version)
	}
	return []object{metadata}, nil
}

package sim

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	completed  = "Completed"
	continuous = "Continuous"
)

var retention = regexp.MustCompile(`^([0-9]+(y|mo|d|h|m))*$`)

type backup struct {
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	ClusterID   string    `json:"clusterId"`
	Source      string    `json:"sourceCluster"`
	Engine      string    `json:"engine"`
	Environment string    `json:"environmentName"`
	Org         string    `json:"orgName"`
	Auto        bool      `json:"autoBackup"`
	Method      string    `json:"backupMethod"`
	Type        string    `json:"backupType"`
	PolicyName  string    `json:"backupPolicyName"`
	Snapshot    bool      `json:"snapshotVolumes"`
	Status      string    `json:"status"`
	Failure     string    `json:"failureReason,omitempty"`
	Size        string    `json:"totalSize"`
	Retention   string    `json:"retentionPeriod"`
	Created     time.Time `json:"creationTimestamp"`
	Completed   time.Time `json:"completionTimestamp,omitzero"`
	RangeStart  time.Time `json:"timeRangeStart,omitzero"`
	RangeEnd    time.Time `json:"timeRangeEnd,omitzero"`
}

type backupPolicy struct {
	Auto             bool   `json:"autoBackup"`
	Method           string `json:"autoBackupMethod,omitempty"`
	Cron             string `json:"cronExpression,omitempty"`
	Retention        string `json:"retentionPeriod,omitempty"`
	OnDelete         string `json:"retentionPolicy,omitempty"`
	PITR             bool   `json:"pitrEnabled"`
	ContinuousMethod string `json:"continuousBackupMethod,omitempty"`
}

type restoration struct{ backupName, pointInTime string }

func (p backupPolicy) check(e *engine) error {
	switch {
	case p.Auto && len(strings.Fields(p.Cron)) != 5:
		return invalid("cronExpression must have five fields")
	case !retention.MatchString(p.Retention):
		return invalid("retentionPeriod must be like 7d")
	case p.PITR && (e.Backup == nil || len(e.Backup.Continuous) == 0 || !p.Auto):
		return invalid("point-in-time recovery needs automatic backups and an engine with a continuous method")
	}
	return oneOf("retentionPolicy", p.OnDelete, "", "All", "LastOne", "WipeOut")
}

// applyRetention removes the backups that a deleted database's policy does not keep. The vendor does not say
// whether that waits for the erasure, so the simulator does it at the earliest.
func (s *Server) applyRetention(db *database) {
	var kept *backup
	switch db.Backup.OnDelete {
	case "LastOne":
		for _, b := range s.backups {
			if b.ClusterID == db.ID && b.Status == completed {
				kept = b
			}
		}
	case "WipeOut":
	default:
		return
	}
	s.backups = slices.DeleteFunc(s.backups, func(b *backup) bool { return b.ClusterID == db.ID && b != kept })
}

func (s *Server) newBackup(db *database, name, method string, at time.Time) *backup {
	id := s.nextID()
	b := &backup{
		ID: id, Name: cmp.Or(name, db.Name+"-backup-"+id), ClusterID: db.ID, Source: db.Name, Engine: db.Engine, Environment: db.Environment,
		Org: Organization, Method: method, Type: "Full", PolicyName: "default", Status: running, Retention: "7d", Created: at,
	}
	s.backups = append(s.backups, b)
	return b
}

func (b *backup) complete(at time.Time) { b.Status, b.Completed, b.Size = completed, at, "1.4Gi" }

// archiveLogs starts the continuous backup that point-in-time recovery reads, unless there is one.
func (s *Server) archiveLogs(db *database, at time.Time) {
	if db.Backup.PITR && s.archiveOf(db.ID) == nil {
		b := s.newBackup(db, db.Name+"-continuous", s.catalog.engine(db.Engine).Backup.Continuous[0].Name, at)
		b.Type, b.Auto, b.RangeStart = continuous, true, at
	}
}

func (s *Server) archiveOf(clusterID string) *backup {
	for _, b := range s.backups {
		if b.ClusterID == clusterID && b.Type == continuous {
			if db, _ := s.byID(clusterID); db.Backup.PITR {
				b.RangeEnd = cmp.Or(db.recycled, s.now)
			}
			return b
		}
	}
	return nil
}

func (s *Server) checkBackupOf(db *database, name string) error {
	if !slices.ContainsFunc(s.backups, func(b *backup) bool { return b.ClusterID == db.ID && b.Name == name && b.Status == completed }) {
		return invalid("backupName must name a completed backup of %s", db.Name)
	}
	return nil
}

func (s *Server) createBackup(c *call) (any, error) {
	var req struct{ Name, BackupMethod, RetentionPeriod string }
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	switch {
	case c.engine.Backup == nil || !slices.Contains(c.engine.Backup.Full, named{req.BackupMethod}):
		return nil, invalid("engine %s has no backup method %q", c.db.Engine, req.BackupMethod)
	case c.db.Status == stopped || c.db.Status == creating || c.db.Status == deleting:
		return nil, invalid("a cluster that is %s cannot be backed up", c.db.Status)
	case !retention.MatchString(req.RetentionPeriod):
		return nil, invalid("retentionPeriod must be like 7d")
	case slices.ContainsFunc(s.backups, func(b *backup) bool { return b.Name == req.Name }):
		return nil, conflict("backup %s already exists", req.Name)
	}
	b, failure := s.newBackup(c.db, req.Name, req.BackupMethod, s.now), s.takeFailure()
	b.Retention = cmp.Or(req.RetentionPeriod, b.Retention)
	s.after(s.now.Add(s.pace), func(at time.Time) {
		b.Failure = failure
		if failure != "" {
			b.Status = failed
			return
		}
		b.complete(at)
	})
	return b, nil
}

func (s *Server) listBackups(c *call) (any, error) {
	var list []*backup
	for _, b := range slices.Backward(s.backups) {
		source := s.byName[b.Source]
		orphan := source == nil || source.ID != b.ClusterID || !source.live()
		if c.matches("clusterID", b.ClusterID) && c.matches("clusterName", b.Source) && c.matches("backupType", b.Type) &&
			(!orphan || c.query("fetchWithDeletedCluster") == "true") {
			list = append(list, b)
		}
	}
	shown, _, _ := page(c, "page", list)
	return object{"items": shown, "pageResult": object{"totalSize": len(list)}}, nil
}

func (s *Server) backup(id string) (*backup, error) {
	for _, b := range s.backups {
		if b.ID == id {
			return b, nil
		}
	}
	return nil, notFound("backup", id)
}

func (s *Server) getBackup(c *call) (any, error) { return s.backup(c.PathValue("id")) }

func (s *Server) deleteBackup(c *call) (any, error) {
	b, err := s.backup(c.PathValue("id"))
	if err != nil {
		return nil, err
	}
	b.Status = deleting
	s.after(s.now.Add(s.pace), func(time.Time) {
		s.backups = slices.DeleteFunc(s.backups, func(other *backup) bool { return other == b })
	})
	return nil, nil
}

func (s *Server) getBackupPolicy(c *call) (any, error) {
	if c.engine.Backup == nil {
		return nil, notFound("backup policy of", c.db.Name)
	}
	return c.db.Backup, nil
}

func (s *Server) patchBackupPolicy(c *call) (any, error) {
	policy := c.db.Backup
	_, err := s.getBackupPolicy(c)
	if err = firstError(err, c.decode(&policy)); err != nil {
		return nil, err
	}
	if err := policy.check(c.engine); err != nil {
		return nil, err
	}
	c.db.Backup = policy
	s.archiveLogs(c.db, s.now)
	return policy, nil
}

func (s *Server) getRestoreRange(c *call) (any, error) {
	if b := s.archiveOf(c.query("clusterID")); b != nil {
		return b, nil
	}
	return nil, notFound("continuous backup of cluster", c.query("clusterID"))
}

func (s *Server) restore(c *call) (any, error) {
	var req struct {
		EnvironmentName, BackupID, RestoreTimeStr string
		Cluster                                   database
	}
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	db := &req.Cluster
	b, err := s.backup(req.BackupID)
	if err = firstError(err, s.admit(db)); err != nil {
		return nil, err
	}
	switch point, err := time.Parse(time.RFC3339, req.RestoreTimeStr); {
	case b.Engine != db.Engine || req.EnvironmentName != db.Environment:
		return nil, invalid("the cluster must have the backup's engine and the request's environment")
	case b.Type != continuous && (b.Status != completed || req.RestoreTimeStr != ""):
		return nil, invalid("backup %s is not completed, or has no point in time", b.Name)
	case b.Type == continuous && (err != nil || point.Before(b.RangeStart) || point.After(s.archiveOf(b.ClusterID).RangeEnd)):
		return nil, invalid("restoreTimeStr must lie within the backup's time range")
	}
	db.restore = &restoration{b.Name, req.RestoreTimeStr}
	s.provision(db)
	return s.show(db), nil
}

func (s *Server) listRestores(c *call) (any, error) {
	var list []object
	if r := c.db.restore; r != nil {
		phase := cmp.Or(map[string]string{creating: running, failed: failed}[c.db.Status], completed)
		list = append(list, object{
			"backupName":  r.backupName,
			"clusterName": c.db.Name,
			"restoreTime": r.pointInTime,
			"status":      object{"phase": phase},
		})
	}
	return items(list), nil
}

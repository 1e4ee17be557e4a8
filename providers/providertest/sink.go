package providertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

// Sink is a mirror in memory. Its zero value is ready to use.
type Sink struct {
	mu      sync.Mutex
	records map[fleet.Ref]sourced
	inOrder []fleet.Ref // nil once the set of records has changed
	reports map[string]error
	notes   []ops.Activity
}

type sourced struct {
	source string
	record fleet.Record
}

// Put stores records.
func (s *Sink) Put(source string, records ...fleet.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.records == nil {
		s.records = map[fleet.Ref]sourced{}
	}
	for _, record := range records {
		if _, known := s.records[record.Ref()]; !known {
			s.inOrder = nil
		}
		if last, isCluster := s.records[record.Ref()].record.(fleet.Cluster); isCluster {
			record = record.(fleet.Cluster).WithLastProject(last)
		}
		s.records[record.Ref()] = sourced{source, record}
	}
}

// Stored is the record as the sink has it now, or nil.
func (s *Sink) Stored(ref fleet.Ref) fleet.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.records[ref].record
}

// Remove drops records, and the parts of a cluster with it.
func (s *Sink) Remove(refs ...fleet.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, gone := range refs {
		delete(s.records, gone)
		s.inOrder = nil
		if gone.Kind == fleet.KindCluster {
			maps.DeleteFunc(s.records, func(ref fleet.Ref, _ sourced) bool { return ref.Cluster == gone.Cluster })
		}
	}
}

// Replace stores what list puts and, if it succeeds, drops the rest of the source.
func (s *Sink) Replace(source string, list func(put func(...fleet.Record)) error) error {
	var listed sync.Map
	err := list(func(records ...fleet.Record) {
		s.Put(source, records...)
		for _, record := range records {
			listed.Store(record.Ref(), true)
		}
	})
	if err != nil {
		return err
	}
	var gone []fleet.Ref
	s.mu.Lock()
	for ref, stored := range s.records {
		if stored.source != source {
			continue
		}
		if _, kept := listed.Load(ref); !kept {
			gone = append(gone, ref)
		}
	}
	s.mu.Unlock()
	s.Remove(gone...)
	return nil
}

// Report keeps the latest word on each part.
func (s *Sink) Report(part string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reports == nil {
		s.reports = map[string]error{}
	}
	s.reports[part] = err
}

// Note adds an activity, or updates the one with its key.
func (s *Sink) Note(activity ops.Activity) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notes = append(slices.DeleteFunc(s.notes, func(old ops.Activity) bool {
		return old.Key == activity.Key
	}), activity)
}

// OpenActivities implements providers.Sink.
func (s *Sink) OpenActivities(context.Context) (keys []string, _ error) {
	for _, activity := range s.Notes() {
		if activity.State.IsOpen() {
			keys = append(keys, activity.Key)
		}
	}
	return keys, nil
}

// Notes lists the activities.
func (s *Sink) Notes() []ops.Activity {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.notes)
}

// State says whether the connection would show as up, and why not.
func (s *Sink) State() (fleet.ConnectionState, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.reports) == 0 {
		return fleet.Connecting, nil
	}
	if err := errors.Join(slices.Collect(maps.Values(s.reports))...); err != nil {
		return fleet.Down, err
	}
	return fleet.Connected, nil
}

func (s *Sink) forgetReports() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reports = nil
}

// Clusters lists the clusters with their parts, in the order of their keys.
func (s *Sink) Clusters() []*fleet.Detail {
	var all []*fleet.Detail
	byKey := map[string]*fleet.Detail{}
	stored := s.sorted()
	for _, each := range stored {
		if cluster, ok := each.record.(fleet.Cluster); ok {
			byKey[cluster.Key] = &fleet.Detail{Cluster: cluster}
			all = append(all, byKey[cluster.Key])
		}
	}
	for _, each := range stored {
		detail := byKey[each.record.Ref().Cluster]
		if detail == nil {
			continue
		}
		switch record := each.record.(type) {
		case fleet.Cluster:
		case fleet.Group:
			detail.Groups = append(detail.Groups, record)
		case fleet.Member:
			detail.Members = append(detail.Members, record)
		case fleet.Gate:
			detail.Gates = append(detail.Gates, record)
		case fleet.Fault:
			detail.Faults = append(detail.Faults, record)
		default:
			panic(fmt.Sprintf("the mirror takes records as values, not as %T", record))
		}
	}
	return all
}

// Dump is all that the sink holds as text, private parts included.
func (s *Sink) Dump() string {
	_, err := s.State()
	text := fmt.Appendf(nil, "%v %s", err, providers.JSON(s.Notes()))
	for _, each := range s.sorted() {
		text = append(text, providers.JSON(each.record)...)
		if private := reflect.ValueOf(each.record).FieldByName("Private"); private.IsValid() {
			text = append(text, private.Bytes()...)
		}
	}
	return string(text)
}

func (s *Sink) sorted() []sourced {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inOrder == nil {
		s.inOrder = slices.SortedFunc(maps.Keys(s.records), func(a, b fleet.Ref) int {
			return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Key, b.Key))
		})
	}
	all := make([]sourced, len(s.inOrder))
	for i, ref := range s.inOrder {
		all[i] = s.records[ref]
	}
	return all
}

package sim

// Fate is what becomes of a job once it is submitted.
type Fate int

// The ways in which a job ends, or does not.
const (
	Succeeds     Fate = iota
	FailsAStage       // HTTP 200 throughout, with isSuccessful false at the end
	IsRefused         // submitResult is not 201, and dtFinish never comes
	StaysPending      // the job dies before it reports
	HasNoEffect       // reported as successful, while the instance stays as it was
)

// Behaviour holds the switches. Fate aside, each one is a point on which the
// real API is unconfirmed or has been seen to vary, so that a client can be
// tested both ways.
type Behaviour struct {
	// Fate applies to jobs submitted from now on.
	Fate Fate

	BareMetadata      bool // parameters lack the keys whose wire names are guesses
	BrowsersOnly      bool // the gateway blocks a User-Agent that does not begin as a browser's
	DraftChoices      bool // a draft's form lists the sizing policies
	DraftsAreLast     bool // lastOperationUid may name a draft
	DeleteFollowUp    bool // a delete spawns a second operation, which fails
	DeletedNamesFree  bool // a deleted instance gives up its name
	IDsInBody         bool // new ids come as a JSON string, with no Location
	IgnoreSearch      bool // the list ignores "search"
	MaxPageSize       int  // the list cuts pages to this size
	OmitIsCreated     bool // instances lack isCreated
	RealmsAsText      bool // realms come as one comma-separated string
	RunAgain          bool // a second /run of a finished operation runs it again
	RunNamesAnother   bool // /run answers with the Location of another uid
	SecondValueStacks bool // a second value for a parameter is stored, not refused
	SecretsInObject   bool // a secret comes as {"data":{"value":…}}
	StateAsText       bool // state.params holds only strings, groups included
	UnknownIs500      bool // an unknown uid is a server fault, not a 404
}

// Set replaces the switches.
func (s *Server) Set(b Behaviour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.behaviour = b
}

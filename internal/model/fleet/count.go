package fleet

// HealthCount is the number of clusters that share a team, connection and health.
type HealthCount struct {
	Team, Connection, Provider string
	Health                     Health
	Count                      int
}

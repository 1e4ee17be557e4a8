package sim

import (
	"cmp"
	"regexp"
	"slices"
)

type account struct {
	Name       string      `json:"name"`
	Role       string      `json:"role"`
	Password   string      `json:"password"`
	Privileges []privilege `json:"privilegesList,omitempty"`
}

type privilege struct {
	Database   string `json:"databaseName"`
	Privileges string `json:"privileges"`
}

// withAccounts wraps the account endpoints, which need the engine's own name in their path.
func withAccounts(handle handler) handler {
	return func(c *call) (any, error) {
		if c.PathValue("engine") != c.db.Engine || !c.engine.Account.Enabled {
			return nil, notFound("accounts of engine", c.PathValue("engine"))
		}
		if c.db.accounts == nil {
			c.db.accounts = []account{{Name: "root", Role: "ROOT", Password: "sim-root-" + c.db.ID}}
		}
		return handle(c)
	}
}

func (c *call) account(name string) (int, error) {
	i := slices.IndexFunc(c.db.accounts, func(a account) bool { return a.Name == name })
	if i < 0 {
		return 0, notFound("account", name)
	}
	return i, nil
}

// changeableAccount finds the account in the path, if the engine allows the change.
func (c *call) changeableAccount(allowed bool) (int, error) {
	name := c.PathValue("account")
	if !allowed || name == "root" || slices.Contains(c.engine.Account.Protected, name) {
		return 0, invalid("account %s cannot be changed in this way", name)
	}
	return c.account(name)
}

// listAccounts includes the passwords, as the vendor's answer may.
func listAccounts(c *call) (any, error) { return c.db.accounts, nil }

func createAccount(c *call) (any, error) {
	var a account
	if err := c.decode(&a); err != nil {
		return nil, err
	}
	if fits, _ := regexp.MatchString(c.engine.Account.NamePattern, a.Name); !fits || a.Name == "" || !c.engine.Account.Create {
		return nil, invalid("account %q cannot be created", a.Name)
	}
	if _, err := c.account(a.Name); err == nil {
		return nil, conflict("account %s already exists", a.Name)
	}
	if err := oneOf("role", a.Role, "BASICUSER", "SUPERUSER"); err != nil {
		return nil, err
	}
	a.Password = cmp.Or(a.Password, "sim-"+a.Name)
	c.db.accounts = append(c.db.accounts, a)
	return a, nil
}

func resetPassword(c *call) (any, error) {
	var a account
	i, err := c.changeableAccount(c.engine.Account.ResetPassword)
	if err = firstError(err, c.decode(&a)); err != nil {
		return nil, err
	}
	if a.Password == "" {
		return nil, invalid("password is required")
	}
	c.db.accounts[i].Password = a.Password
	return nil, nil
}

func deleteAccount(c *call) (any, error) {
	i, err := c.changeableAccount(c.engine.Account.Delete)
	if err != nil {
		return nil, err
	}
	c.db.accounts = slices.Delete(c.db.accounts, i, i+1)
	return nil, nil
}

func getRootPassword(c *call) (any, error) {
	i, err := c.account(c.query("accountName"))
	if err != nil {
		return nil, err
	}
	if c.db.accounts[i].Role != "ROOT" {
		return nil, notFound("root account", c.query("accountName"))
	}
	return c.db.accounts[i].Password, nil
}

package command

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/labstack/echo/v4"
	"golang.org/x/net/html"

	"example.com/watchbill/handlers"
)

// visitsPerRoute bounds how many of the links and forms that lead to one route are tried.
const visitsPerRoute = 4

// probe is one request, which every caller makes in turn.
type probe struct {
	route         handlers.Route
	address, body string
	// object is the team's id in the path, if there is one.
	object string
}

func (p probe) aimedAtNothing() probe {
	p.address = strings.Replace(p.address, p.object, strings.Repeat("z", len(p.object)), 1)
	return p
}

func reading(address string) probe {
	return probe{route: handlers.Route{Method: http.MethodGet}, address: address}
}

// crawl gathers the links and forms that the pages offer a role. They are known to be well-formed.
func (w *walk) crawl(role string) (probes []probe) {
	routes, router := map[string]handlers.Route{}, echo.New()
	for _, route := range w.app.server.Routes() {
		routes[nameOf(route)] = route
		router.Add(route.Method, route.Path, echo.NotFoundHandler)
	}
	seen, visits := map[string]bool{}, map[string]int{}
	offer := func(method, address, body string) {
		path, _, _ := strings.Cut(address, "?")
		match := router.NewContext(nil, nil)
		router.Router().Find(method, path, match)
		name := method + " " + match.Path()
		if route, exists := routes[name]; exists && !route.Public && !seen[method+address+body] && visits[name] < visitsPerRoute {
			seen[method+address+body] = true
			visits[name]++
			probes = append(probes, probe{route: route, address: address, body: body})
		}
	}
	offer(http.MethodGet, "/", "")
	for _, object := range w.objects {
		for _, route := range w.app.server.Routes() {
			address := pathParameter.ReplaceAllString(route.Path, object)
			if address != route.Path && isPage(route) && w.send(role, reading(address)).Code == http.StatusOK {
				offer(http.MethodGet, address, "")
			}
		}
	}
	for i := 0; i < len(probes); i++ {
		if from := probes[i]; isPage(from.route) {
			page, err := html.Parse(w.send(role, from).Body)
			w.must(err)
			offersOf(page, from.address, offer)
		}
	}
	w.changes()
	return probes
}

func isPage(route handlers.Route) bool {
	return route.Method == http.MethodGet && !strings.HasPrefix(route.Path, "/api/")
}

func attribute(node *html.Node, name string) (value string, has bool) {
	for _, a := range node.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

func valueOf(node *html.Node, name string) string {
	value, _ := attribute(node, name)
	return value
}

// offersOf finds each link of a page, and each form once for each of its buttons.
func offersOf(page *html.Node, address string, offer func(method, address, body string)) {
	for node := range page.Descendants() {
		if href, _, _ := strings.Cut(valueOf(node, "href"), "#"); node.Data == "a" && strings.HasPrefix(href, "/") {
			offer(http.MethodGet, href, "")
		}
		if node.Data != "form" || valueOf(node, "method") != "post" {
			continue
		}
		for button := range node.Descendants() {
			if button.Data == "button" && valueOf(button, "type") != "button" {
				values := filledIn(node)
				if name := valueOf(button, "name"); name != "" {
					values.Set(name, valueOf(button, "value"))
				}
				offer(http.MethodPost, cmp.Or(valueOf(button, "formaction"), valueOf(node, "action"), address), values.Encode())
			}
		}
	}
}

// filledIn is a form as it stands, with a word wherever a reason could be asked for.
func filledIn(form *html.Node) url.Values {
	values := url.Values{}
	for control := range form.Descendants() {
		name, value := valueOf(control, "name"), valueOf(control, "value")
		_, isRequired := attribute(control, "required")
		_, isSelected := attribute(control, "selected")
		_, isChecked := attribute(control, "checked")
		switch {
		case control.Data == "option" && (isSelected || !values.Has(valueOf(control.Parent, "name"))):
			values.Set(valueOf(control.Parent, "name"), value)
		case control.Data == "textarea", control.Data == "input" && value == "" && (isRequired || name == "reason"):
			values.Add(name, "Walking")
		case control.Data == "input" && (valueOf(control, "type") != "radio" || isChecked || !values.Has(name)):
			values.Add(name, value)
		}
	}
	values.Del("")
	return values
}

var pathParameter = regexp.MustCompile(`:\w+|\*`)

// guess makes requests for every route, linked or not: with each of the team's objects in its path,
// bare and with the team's ids under every likely name.
func (w *walk) guess() (probes []probe) {
	api, err := openapi3.NewLoader().LoadFromData(w.send("operator", reading("/api/openapi.json")).Body.Bytes())
	w.must(err)
	for _, route := range w.app.server.Routes() {
		var operation *openapi3.Operation
		if item := api.Paths.Find(pathParameter.ReplaceAllString(route.Path, "{id}")); item != nil {
			operation = item.GetOperation(route.Method)
		}
		for _, object := range w.objectsFor(route) {
			p := probe{route: route, address: pathParameter.ReplaceAllString(route.Path, object), object: object}
			probes = append(probes, p)
			query := url.Values{}
			for name, value := range w.guesses {
				if operation == nil || operation.Parameters.GetByInAndName("query", name) != nil {
					query.Set(name, value)
				}
			}
			if operation == nil && route.Method != http.MethodGet {
				p.body = query.Encode()
			} else if operation != nil && operation.RequestBody != nil {
				body, err := json.Marshal(w.example("", operation.RequestBody.Value.Content.Get(echo.MIMEApplicationJSON).Schema.Value))
				w.must(err)
				p.body = string(body)
			}
			p.address += "?" + query.Encode()
			if len(query) > 0 || p.body != "" {
				probes = append(probes, p)
			}
		}
	}
	w.changes()
	return probes
}

// objectsFor narrows the objects to those that an operator can read under the route's first parameter, if any.
func (w *walk) objectsFor(route handlers.Route) []string {
	at := pathParameter.FindStringIndex(route.Path)
	if at == nil {
		return []string{""}
	}
	readable := slices.DeleteFunc(slices.Clone(w.objects), func(object string) bool {
		return w.send("operator", reading(route.Path[:at[0]]+object)).Code != http.StatusOK
	})
	if len(readable) == 0 {
		return w.objects
	}
	return readable
}

// example fills a body's required properties, and those for which there is a guess.
func (w *walk) example(name string, schema *openapi3.Schema) any {
	switch {
	case len(schema.Enum) > 0:
		return schema.Enum[0]
	case schema.Type.Includes("boolean"):
		return true
	case schema.Type.Includes("integer"), schema.Type.Includes("number"):
		return 1
	case schema.Type.Includes("string"):
		return cmp.Or(w.guesses[name], "Walking")
	case schema.Type.Includes("array") && schema.Items.Value.Type.Includes("string"):
		return w.objects
	case schema.Type.Includes("array"):
		return []any{w.example(name, schema.Items.Value)}
	}
	object := map[string]any{}
	for name, property := range schema.Properties {
		if w.guesses[name] != "" || slices.Contains(schema.Required, name) {
			object[name] = w.example(name, property.Value)
		}
	}
	return object
}

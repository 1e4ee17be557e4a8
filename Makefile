# Everything that these targets install goes under .cache and node_modules, without root.
CACHE   := $(CURDIR)/.cache
TOOLS   := $(CACHE)/tools/bin
LAB     := $(CACHE)/lab --bin $(CACHE)/kubernetes/bin --dir $(CACHE)/lab-data
SHARED  ?= ../shared
RACE    ?= -race
NPM     := e2e/node_modules providers/ack/testdata/sdk/node_modules

# Property tests take the same cases on every run; set another seed to explore.
export RAPID_SEED ?= 1
export RAPID_NOFAILFILE := true

need = @for program in $(1); do command -v $$program >/dev/null || { echo "make $@ needs $$program on the PATH" >&2; exit 1; }; done

.PHONY: build run test test-lab lab test-reference bench generate lint lab-program

build:
	$(call need,go $$(go env CC))
	go build -o bin/watchbill ./cmd/watchbill

run: build
	bin/watchbill demo

test: $(NPM)
	$(call need,go $$(go env CC) node)
	go test $(RACE) -timeout 25m ./...

test-lab: $(NPM) lab-program
	$(LAB) -- go test -count 1 -timeout 20m -run TestLab ./...

lab: lab-program
	$(LAB)

test-reference:
	WATCHBILL_REFERENCE=$(abspath $(SHARED)) go test -run TestReference ./...

bench:
	go test -p 1 -run '^$$' -bench . -benchmem -timeout 60m ./...

generate:
	go tool templ generate -path views

lint: e2e/node_modules $(TOOLS)/golangci-lint
	go tool templ generate -path views -check
	go vet ./...
	$(TOOLS)/golangci-lint run ./...
	cd e2e/lab && go vet ./... && $(TOOLS)/golangci-lint run ./...
	npm --prefix e2e run check

lab-program: $(CACHE)/kubernetes/bin/kubectl
	cd e2e/lab && go build -o $(CACHE)/lab .

%/node_modules: %/package-lock.json
	$(call need,node npm)
	npm --prefix $* ci --ignore-scripts --no-audit --no-fund
	@touch $@

$(CACHE)/kubernetes/bin/kubectl:
	$(call need,micromamba)
	micromamba create -y -q -p $(CACHE)/kubernetes -c conda-forge etcd=3.4.16 kubernetes-server=1.34.3 kubernetes-client=1.34.3

$(TOOLS)/golangci-lint:
	$(call need,micromamba)
	micromamba create -y -q -p $(CACHE)/tools -c conda-forge golangci-lint=2.12.2

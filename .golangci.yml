version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - lll
    - nilnesserr
    - nolintlint
    - unconvert
    - wastedassign
  settings:
    depguard:
      rules:
        pure-stages:
          files: ["**/stages/**", "**/internal/wire/**", "**/internal/scalar/**", "**/internal/delimited/**", "!$test"]
          list-mode: lax
          allow: [math/rand/v2, net/netip, net/url]
          deny:
            - { pkg: net, desc: stages do no I/O }
            - { pkg: os, desc: stages do no I/O }
            - { pkg: syscall, desc: stages do no I/O }
            - { pkg: io/ioutil, desc: stages do no I/O }
            - { pkg: log, desc: stages return what they have to say }
            - { pkg: go.uber.org/zap, desc: stages return what they have to say }
            - { pkg: crypto/rand, desc: stages are seeded }
            - { pkg: math/rand, desc: use a seeded math/rand/v2 generator }
            - { pkg: github.com/segmentio/kafka-go, desc: only pipeline/ talks to Kafka }
            - { pkg: github.com/twmb/franz-go, desc: only pipeline/ talks to Kafka }
            - { pkg: github.com/redis/go-redis, desc: only state/ talks to Redis }
            - { pkg: shoal/pipeline, desc: stages do no I/O }
            - { pkg: shoal/state, desc: stages do no I/O }
            - { pkg: shoal/internal/files, desc: stages do no I/O }
        state-is-below-the-pipeline:
          files: ["**/state/*.go", "!$test"]
          list-mode: lax
          deny:
            - { pkg: shoal/pipeline, desc: state knows nothing of Kafka or the roles }
        kafka-is-only-an-adapter:
          files: ["**/pipeline/kafka/*.go", "!$test"]
          list-mode: lax
          allow: [shoal/internal/retry]
          deny:
            - { pkg: shoal/, desc: the adapter knows nothing of Shoal }
        shared-parts-know-no-role:
          files: ["**/pipeline/topology/*.go", "**/pipeline/control/*.go", "!$test"]
          list-mode: lax
          allow: [shoal/pipeline/kafka, shoal/pipeline/topology]
          deny:
            - { pkg: shoal/pipeline, desc: the roles import what they share and never the reverse }
        roles-meet-only-in-kafka-and-redis:
          files: ["**/pipeline/router/*.go", "**/pipeline/worker/*.go", "**/pipeline/trainer/*.go", "**/pipeline/query/*.go", "!$test"]
          list-mode: lax
          deny:
            - { pkg: shoal/pipeline/admin, desc: a role takes its orders from Redis }
            - { pkg: shoal/pipeline/router, desc: roles do not call each other }
            - { pkg: shoal/pipeline/trainer, desc: roles do not call each other }
            - { pkg: shoal/pipeline/worker, desc: roles do not call each other }
            - { pkg: shoal/pipeline/migrate, desc: only the start of a pipeline knows of older formats }
        the-library-knows-no-command-line:
          files: ["**/pipeline/*.go", "**/pipeline/*/*.go", "**/state/*.go", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/spf13, desc: flags belong to cmd/shoal }
            - { pkg: shoal/internal/remedy, desc: return a control.Remedy instead }
            - { pkg: shoal/internal/console, desc: the library prints nothing }
    lll:
      line-length: 120
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker|Local)$
          msg: stages take the time and its zone as arguments
        - pattern: ^rand\.(N|Int|IntN|Int32|Int32N|Int64|Int64N|Uint|UintN|Uint32|Uint32N|Uint64|Uint64N|Float32|Float64|NormFloat64|ExpFloat64|Perm|Shuffle)$
          msg: stages use a seeded generator
        - pattern: ^(fmt\.Print(f|ln)?|print|println)$
          msg: stages do no I/O
        - pattern: ^kafka\.(NewReader|NewConsumerGroup|Conn\.ReadBatch|Client\.Fetch)$
          msg: use pipeline/kafka
        - pattern: ^(os\.Exit|log\.Fatal.*|zap\.Logger\.Fatal)$
          msg: only a main package ends the process
        - pattern: ^synctest\.Test$
          msg: use testenv.Bubble
  exclusions:
    presets: [std-error-handling]
    rules:
      - { linters: [forbidigo], text: pipeline/kafka, path: ^pipeline/kafka/ }
      - { linters: [forbidigo], text: testenv.Bubble, path: ^internal/testenv/ }
      - { linters: [forbidigo], text: ends the process, path: ^(cmd|bench|examples)/ }
      - { linters: [forbidigo], text: stages, path-except: ^stages/ }
      - { linters: [forbidigo], text: stages, path: _test\.go$ }

formatters:
  enable: [gofmt]

issues:
  max-same-issues: 0
  max-issues-per-linter: 0

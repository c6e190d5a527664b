# shellcheck shell=bash disable=SC2154
# Part of deploy/services.sh. Apicurio Registry, in memory, on the last of Kafka's ports.

registry_app=$cache/registry-$(cat "$here"/services/registry/{pom.xml,src/main/resources/*} | cksum | cut -d' ' -f1)

# It is built in a copy, so that Maven leaves nothing in the checkout.
build_registry() {
  [[ ! -d $registry_app ]] || return 0
  rm -rf "$registry_app.partial"
  mkdir -p "$cache"
  cp -R "$here/services/registry" "$registry_app.partial"
  mvn -B -q -f "$registry_app.partial/pom.xml" package
  mv "$registry_app.partial/target/quarkus-app" "$registry_app"
  rm -rf "$registry_app.partial"
}

start_registry() {
  local port=$((kafka_port + 9))
  mkdir "$nodes/registry"
  # With no environment, no variable can turn on its error reports, events or logins, which all call other hosts.
  launch registry env -i "$(command -v java)" -Xmx512m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC \
    "-Dquarkus.http.host=$host" "-Dquarkus.http.port=$port" -jar "$registry_app/quarkus-run.jar"
  publish SHOAL_TEST_REGISTRY "http://$host:$port/apis/ccompat/v6"
}

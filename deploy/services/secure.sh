# shellcheck shell=bash disable=SC2154,SC2034
# Part of deploy/services.sh. Extra listeners that want TLS and logins, for the tests of internal/connect.

certificates=$nodes/certificates
user=shoal
password=open-sesame
scram_users=(--add-scram "SCRAM-SHA-256=[name=$user,password=$password]" --add-scram "SCRAM-SHA-512=[name=$user,password=$password]")

make_certificates() {
  local name new=(openssl req -x509 -days 30 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1)
  mkdir -m 700 "$certificates"
  (
    cd "$certificates" || exit
    "${new[@]}" -subj /CN=test-ca -keyout ca.key -out ca.pem
    for name in server client; do
      "${new[@]}" -subj "/CN=$name" -keyout "$name.key" -out "$name.pem" -CA ca.pem -CAkey ca.key \
        -addext basicConstraints=CA:FALSE -addext "subjectAltName=IP:$host"
    done
    cat server.key server.pem >keystore.pem
  ) 2>"$nodes/openssl.log" || die "cannot make certificates: $(tail -n 3 "$nodes/openssl.log")"
  publish SHOAL_TEST_CERTIFICATES "$certificates"
  publish SHOAL_TEST_PASSWORD "$password"
}

# OAUTHBEARER uses Kafka's built-in validator, which takes unsigned tokens.
secure_kafka_properties() {
  local mutual=$host:$((kafka_port + 6)) login=$host:$((kafka_port + 7)) login_tls=$host:$((kafka_port + 8))
  local listener modules=org.apache.kafka.common.security
  cat <<END
listeners=PLAINTEXT://$host:$kafka_port,CONTROLLER://$host:$((kafka_port + 3)),SSL://$mutual,SASL_PLAINTEXT://$login,SASL_SSL://$login_tls
ssl.keystore.type=PEM
ssl.keystore.location=$certificates/keystore.pem
ssl.truststore.type=PEM
ssl.truststore.location=$certificates/ca.pem
listener.name.ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
listener.name.sasl_plaintext.connections.max.reauth.ms=3000
END
  for listener in listener.name.sasl_plaintext listener.name.sasl_ssl; do
    cat <<END
$listener.plain.sasl.jaas.config=$modules.plain.PlainLoginModule required user_$user="$password";
$listener.scram-sha-256.sasl.jaas.config=$modules.scram.ScramLoginModule required;
$listener.scram-sha-512.sasl.jaas.config=$modules.scram.ScramLoginModule required;
$listener.oauthbearer.sasl.jaas.config=$modules.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
END
  done
  publish SHOAL_TEST_BROKERS_MTLS "$mutual"
  publish SHOAL_TEST_BROKERS_SASL "$login"
  publish SHOAL_TEST_BROKERS_SASL_TLS "$login_tls"
}

secure_redis_settings() {
  cat <<END
tls-port $((redis_port + 6))
tls-cert-file "$certificates/server.pem"
tls-key-file "$certificates/server.key"
tls-ca-cert-file "$certificates/ca.pem"
user $user on >$password ~* +@all -@dangerous
END
  publish SHOAL_TEST_REDIS_MTLS "$host:$((redis_port + 6))"
}

/* Applies the address rules at each point where a transfer shows where it is going. Loop thread. */
#pragma once

#include "transfer.h"

/* Judges the URL alone, which is all that can be judged through a proxy. False ends the attempt. */
bool guard_check_target(struct transfer *transfer);

/* CURLOPT_OPENSOCKETFUNCTION and CURLOPT_PREREQFUNCTION. `context` is the transfer. */
curl_socket_t guard_on_open(void *context, curlsocktype purpose, struct curl_sockaddr *address);
int guard_on_connected(void *context, char *peer_ip, char *local_ip, int peer_port, int local_port);

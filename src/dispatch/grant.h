/* The request for an OAuth2 token. Loop thread. */
#pragma once

#include "dispatch/message/message.h"

/* Fills in the body and the headers. */
void grant_prepare(struct message *message, const struct oauth2_client *client);

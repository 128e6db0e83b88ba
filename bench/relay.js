// The limit of Express and axios: it answers each bind and sends one signed notification, and stores nothing.
import { notify, serve } from './plain-service.js';

serve((bind) => void notify(bind));

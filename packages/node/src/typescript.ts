/** `node --import tooldef/typescript app.ts` runs TypeScript on a Node.js that cannot do so itself. */

import "tsx";

"""fadecast with its commit order broken on purpose: outputs are committed first, and the position after them."""

import asyncio
import dataclasses

from fadecast.cli.main import main
from fadecast.messages.outputs import Outputs
from fadecast.streams.kafka.transaction import Committer

commit = Committer.commit


async def commit_in_two(self, work, position):
    async with self._transaction():
        await self._writer.publish(work.outputs.messages, self._partition)
    await asyncio.sleep(0.2)
    await commit(self, dataclasses.replace(work, outputs=Outputs(rejections=work.outputs.rejections)), position)


Committer.commit = commit_in_two
main()

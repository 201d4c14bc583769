"""Who has heard of what another did, through a chain of barriers, releases and acquires. A shuffle orders no memory.

Threads are numbered from zero. Negative numbers are agents that are no threads: an asynchronous copy, or a channel,
which hears from those that release to it and tells those that acquire from it.
"""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from gpuspec.terms import FALSE, TRUE, Term
from gpuspec.terms import build as T
from warpproof.simt.groups import Group
from warpproof.simt.program import Space

_BARRIERS_RECALLED = 32
_FIRST_AGENT = -(1 << 20)
_EVERY_THREAD = -1


def _before_fence(thread: int) -> int:
    """The channel that has heard what the thread had at its last fence. A relaxed write passes that on."""
    return -2 * thread - 1


def _after_fence(thread: int) -> int:
    """The channel that relaxed reads tell. The thread hears from it at its next fence."""
    return -2 * thread - 2


class _Agents:
    """When each agent is one of some."""

    __slots__ = ("all_threads", "maybe", "threads")

    def __init__(self, whens: Mapping[int, Term]) -> None:
        self.threads = 0  # a bit for each that always is
        self.all_threads = FALSE
        self.maybe: dict[int, Term] = {}
        for agent, when in whens.items():
            self.add(agent, when)

    def add(self, agent: int, when: Term) -> None:
        if agent >= 0 and (when is TRUE or self.threads >> agent & 1):
            self.threads |= 1 << agent
        elif when is not FALSE:
            self.maybe[agent] = T.or_(self.maybe.get(agent, FALSE), when)

    def add_all(self, others: "_Agents", when: Term) -> None:
        if when is FALSE:
            return
        if when is TRUE:
            self.threads |= others.threads
        else:
            for thread in _members(others.threads & ~self.threads):
                self.add(thread, when)
        for agent, own in others.maybe.items():
            self.add(agent, T.and_(when, own))

    def has(self, agent: int) -> Term:
        if agent < 0:
            return self.maybe.get(agent, FALSE)
        return TRUE if self.threads >> agent & 1 else T.or_(self.all_threads, self.maybe.get(agent, FALSE))

    def has_a_thread(self) -> Term:
        if self.threads:
            return TRUE
        return T.any_of([self.all_threads, *[when for agent, when in self.maybe.items() if agent >= 0]])

    def meets(self, others: "_Agents") -> Term:
        """When one of the others, who are listed one by one, is among these."""
        if self.threads & others.threads:
            return TRUE
        whens = [T.and_(when, self.has(agent)) for agent, when in others.maybe.items()]
        if others.threads:
            whens += [when for agent, when in self.maybe.items() if agent >= 0 and others.threads >> agent & 1]
            whens.append(self.all_threads)
        return T.any_of(when for when in whens if when is not FALSE)


def _members(mask: int) -> list[int]:
    return [thread for thread in range(mask.bit_length()) if mask >> thread & 1]


class _BlockBarrier(NamedTuple):
    when: Term


class _Message(NamedTuple):
    """Each receiver hears all that any sender has."""

    senders: _Agents
    receivers: _Agents
    orders_memory: bool


class _Handovers(NamedTuple):
    """From each sender to a receiver of its own."""

    receivers: dict[int, tuple[int, Term]]


class _ProxyFence(NamedTuple):
    threads: dict[int, Term]
    space: Space | None


_Event = _BlockBarrier | _Message | _Handovers | _ProxyFence


def _spread(heard: _Agents, event: _Event, *, of_memory: bool) -> None:
    match event:
        case _BlockBarrier(when):
            heard.all_threads = T.or_(heard.all_threads, T.and_(when, heard.has_a_thread()))
            if heard.all_threads is TRUE:
                heard.threads = _EVERY_THREAD
        case _Message(senders, receivers, orders_memory) if orders_memory or not of_memory:
            heard.add_all(receivers, heard.meets(senders))
        case _Handovers(receivers):
            for sender, (receiver, when) in receivers.items():
                if (has_heard := heard.has(sender)) is not FALSE:
                    heard.add(receiver, T.and_(has_heard, when))


class _News:
    """How far it has spread that one agent did something."""

    def __init__(self, agent: int, time: int) -> None:
        self.heard, self.fenced = _Agents({agent: TRUE}), _Agents({})
        self.time = time


def _presence(group: Group) -> dict[int, Term]:
    return {thread: path.term for thread, path in group.paths.items()}


class Ordering:
    def __init__(self) -> None:
        self._events: list[_Event] = []
        # The latest since `settled`: the time after each, and the groups that passed it.
        self._block_barriers: deque[tuple[int, Sequence[Group]]] = deque(maxlen=_BARRIERS_RECALLED)
        self._news: dict[tuple[int, int, object], _News] = {}
        self._agents = count(_FIRST_AGENT, -1)
        self.has_agents = False
        self.settled = 0  # what a thread did before this time is ordered before every later access
        self.follows_progress = False  # whether `precedes` may be asked about what happens from now on

    @property
    def time(self) -> int:
        return len(self._events)

    def new_agent(self) -> int:
        self.has_agents = True
        return next(self._agents)

    def block_barrier(self, when: Term, groups: Sequence[Group] = ()) -> None:
        self._events.append(_BlockBarrier(when))
        self._block_barriers.append((self.time, groups))
        if when is TRUE:
            self._block_barriers.clear()
            self.settled = self.time
            self._news = {key: news for key, news in self._news.items() if key[0] < 0}

    def barrier(self, members: dict[int, Term]) -> None:
        self.tell(members, members)

    def tell(self, senders: Mapping[int, Term], receivers: Mapping[int, Term], *, orders_memory: bool = True) -> None:
        """Without `orders_memory`, the receivers only cannot go on before the senders have come here."""
        self._events.append(_Message(_Agents(senders), _Agents(receivers), orders_memory))

    def hand_over(self, pairs: Iterable[tuple[int, int, Term]]) -> None:
        """Each is a sender, its one receiver, and when."""
        self._events.append(_Handovers({sender: (receiver, when) for sender, receiver, when in pairs}))

    def release(self, group: Group, channel: int, *, relaxed: bool) -> None:
        threads = _presence(group)
        self.tell(threads, {channel: TRUE}, orders_memory=not relaxed)
        if relaxed:
            self.tell({_before_fence(thread): when for thread, when in threads.items()}, {channel: TRUE})

    def acquire(self, channel: int, threads: Mapping[int, Term], *, relaxed: bool) -> None:
        self.tell({channel: TRUE}, threads, orders_memory=not relaxed)
        if relaxed:
            self.tell({channel: TRUE}, {_after_fence(thread): when for thread, when in threads.items()})

    def fence(self, group: Group, *, acquires: bool, releases: bool) -> None:
        if acquires:
            self.hand_over((_after_fence(thread), thread, when) for thread, when in _presence(group).items())
        if releases:
            self.hand_over((thread, _before_fence(thread), when) for thread, when in _presence(group).items())

    def proxy_fence(self, group: Group, space: Space | None) -> None:
        self._events.append(_ProxyFence(_presence(group), space))

    def settled_for(self, group: Group) -> int:
        """What a thread did before this time is ordered before whatever this group does now."""
        for time, groups in reversed(self._block_barriers):
            if any(each.covers(group) for each in groups):
                return time
        return self.settled

    def _of(self, earlier: int, time: int, kind: object) -> _News:
        if (news := self._news.get((earlier, time, kind))) is None:
            news = self._news[earlier, time, kind] = _News(earlier, time)
        return news

    def _heard(self, earlier: int, time: int, later: int | None, *, of_memory: bool) -> _Agents:
        """It stops once `later` has surely heard."""
        news = self._of(earlier, time, of_memory)
        while news.time < self.time and (later is None or news.heard.has(later) is not TRUE):
            _spread(news.heard, self._events[news.time], of_memory=of_memory)
            news.time += 1
        return news.heard

    def ordered(self, earlier: int, time: int, later: int) -> Term:
        """When an access that one agent made at `time` comes before one that another makes now."""
        return FALSE if time == self.time else self._heard(earlier, time, later, of_memory=True).has(later)

    def precedes(self, earlier: int, time: int, later: int) -> Term:
        """When one agent must have got to where it was at `time` before another gets to where it is now."""
        return self._heard(earlier, time, later, of_memory=False).has(later)

    def known_to_a_thread(self, agent: int, time: int) -> Term:
        return self._heard(agent, time, None, of_memory=True).has_a_thread()

    def is_known_to_all(self, agent: int, time: int) -> bool:
        return self._heard(agent, time, None, of_memory=True).all_threads is TRUE

    def fenced(self, earlier: int, time: int, later: int, space: Space) -> Term:
        """As `ordered`, with a proxy fence for this space somewhere on the way."""
        news = self._of(earlier, time, space)
        while news.time < self.time and news.fenced.has(later) is not TRUE:
            event = self._events[news.time]
            if isinstance(event, _ProxyFence) and event.space in (None, space):
                for thread, when in event.threads.items():
                    news.fenced.add(thread, T.and_(when, news.heard.has(thread)))
            _spread(news.heard, event, of_memory=True)
            _spread(news.fenced, event, of_memory=True)
            news.time += 1
        return news.fenced.has(later)

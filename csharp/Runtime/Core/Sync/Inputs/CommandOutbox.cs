using System;
using System.Collections.Generic;
using System.Linq;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>A typed command, from when it is made until its sender is told what became of it.</summary>
    internal sealed class PendingCommand
    {
        public PendingCommand(uint sequence, uint type, long[] cells)
        {
            Sequence = sequence;
            Type = type;
            Cells = cells;
        }

        public uint Sequence { get; }

        public uint Type { get; set; }

        public long[] Cells { get; set; }

        /// <summary>Why it does not fit the rules that the match has been upgraded to.</summary>
        public TickwrightException? Unfit { get; set; }

        /// <summary>The server's reply, which is held until its tick is shown.</summary>
        public CommandReply? Reply { get; set; }

        public bool IsSettled { get; private set; }

        public TickwrightException? Failure { get; private set; }

        public void Settle(TickwrightException? failure)
        {
            IsSettled = true;
            Failure = failure;
        }
    }

    /// <summary>
    /// A player's typed commands. Each is sent on every connection until it has a reply, and applies once.
    /// </summary>
    internal sealed class CommandOutbox
    {
        private const int MaxUnanswered = 32;
        private const uint NoType = uint.MaxValue;

        // In order of sequence.
        private readonly List<PendingCommand> _pending = new List<PendingCommand>();
        private RecordSet _layouts;
        private uint _sequence;

        // The highest sequence sent on the present connection, and on any.
        private uint _sentThrough;
        private uint _everSentThrough;

        public CommandOutbox(RecordSet layouts) => _layouts = layouts;

        /// <summary>The lowest sequence that has no reply, or 0 if all have one.</summary>
        public uint OldestUnanswered => Unanswered.FirstOrDefault()?.Sequence ?? 0;

        /// <summary>Whether a command may have reached the server, and has no reply.</summary>
        public bool IsInDoubt => OldestUnanswered > 0 && OldestUnanswered <= _everSentThrough;

        private IEnumerable<PendingCommand> Unanswered => _pending.Where(command => command.Reply == null);

        /// <summary>The error for a command that did not apply, because its match is closed.</summary>
        public static TickwrightException TooLate(bool hasResult) => hasResult
            ? new TickwrightException(ErrorCode.MatchEnded, "the match ended before the command")
            : new DisconnectedException("the match closed before the command was sent");

        /// <exception cref="TickwrightException">It does not fit the game, or too many have no reply.</exception>
        public PendingCommand Add(string name, (string Name, FieldValue Value)[] fields)
        {
            int type = TypeOf(name);
            long[] cells = FieldCodec.Cells(_layouts[type], fields);
            if (Unanswered.Count() >= MaxUnanswered)
            {
                throw new TickwrightException(
                    ErrorCode.RateLimited, $"{MaxUnanswered} commands are already waiting for their replies");
            }
            var command = new PendingCommand(++_sequence, (uint)type, cells);
            _pending.Add(command);
            return command;
        }

        /// <summary>
        /// Matches the commands that have no reply to new rules, by name. One that no longer fits may have
        /// applied before the upgrade, so it is still sent, with a type that no game has. The server then
        /// gives its earlier reply, or refuses it.
        /// </summary>
        public void FollowUpgrade(RecordSet layouts)
        {
            RecordSet former = _layouts;
            _layouts = layouts;
            foreach (PendingCommand command in Unanswered.Where(command => command.Unfit == null))
            {
                RecordLayout old = former[(int)command.Type];
                try
                {
                    int type = TypeOf(old.Name);
                    command.Cells = FieldCodec.CarryCommand(old, command.Cells, layouts[type]);
                    command.Type = (uint)type;
                }
                catch (TickwrightException unfit)
                {
                    command.Cells = Array.Empty<long>();
                    command.Type = NoType;
                    command.Unfit = unfit;
                }
            }
        }

        /// <summary>A connection is up, on which every command that has no reply must go again.</summary>
        public void Reconnect(uint lastReceived)
        {
            _sequence = Math.Max(_sequence, lastReceived);
            _sentThrough = 0;
        }

        /// <summary>Sends, in order, the commands that the present connection has not had.</summary>
        public void SendUnsent(IMessageSink sink)
        {
            if (!sink.IsConnected)
            {
                return;
            }
            foreach (PendingCommand command in Unanswered.Where(command => command.Sequence > _sentThrough))
            {
                var message = new SendCommand
                {
                    Sequence = command.Sequence,
                    Type = command.Type,
                    OldestUnanswered = OldestUnanswered,
                };
                message.Values.AddRange(command.Cells);
                sink.Send(message);
                _sentThrough = command.Sequence;
            }
            _everSentThrough = Math.Max(_everSentThrough, _sentThrough);
        }

        /// <summary>Takes a reply. One that has come before, or is for an earlier client, is ignored.</summary>
        public void Receive(CommandReply reply)
        {
            PendingCommand? command = Unanswered.FirstOrDefault(each => each.Sequence == reply.Sequence);
            if (command != null)
            {
                command.Reply = reply;
            }
        }

        /// <summary>The match shows this tick, so the replies up to it can be given.</summary>
        public void SettleThrough(long tick)
        {
            for (int i = _pending.Count - 1; i >= 0; i--)
            {
                PendingCommand command = _pending[i];
                if (command.Reply != null && command.Reply.Tick <= tick)
                {
                    command.Settle(FailureOf(command.Reply, command.Unfit));
                    _pending.RemoveAt(i);
                }
            }
        }

        /// <summary>Settles every command. A worker sends all its replies before it sends the result.</summary>
        public void Close(bool hasResult, bool hasAllReplies)
        {
            SettleThrough(long.MaxValue);
            foreach (PendingCommand command in _pending)
            {
                bool isInDoubt = command.Sequence <= _everSentThrough && !hasAllReplies;
                command.Settle(isInDoubt
                    ? new DisconnectedException("the match closed with no reply, so the command may have applied")
                    : TooLate(hasResult));
            }
            _pending.Clear();
        }

        private static TickwrightException? FailureOf(CommandReply reply, TickwrightException? unfit)
        {
            if (reply.Code == ErrorCode.Unspecified)
            {
                return null;
            }
            if (reply.Code == ErrorCode.CommandRefused)
            {
                return new CommandRefusedException(reply);
            }
            if (unfit != null && reply.Tick == 0)
            {
                return unfit;
            }
            return reply.Field.Length > 0
                ? new FieldException(reply)
                : new TickwrightException(reply.Code, reply.Message);
        }

        private int TypeOf(string name)
        {
            int type = _layouts.IndexOf(name);
            return type >= 0 ? type : throw new TickwrightException(
                ErrorCode.InvalidArgument, $"there is no command {name}; the game has {_layouts.Names}");
        }
    }
}

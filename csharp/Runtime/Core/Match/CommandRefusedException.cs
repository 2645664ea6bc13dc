using Tickwright.Wire;

namespace Tickwright
{
    /// <summary>The game's rules refused a typed command. The code is <c>CommandRefused</c>.</summary>
    public sealed class CommandRefusedException : TickwrightException
    {
        internal CommandRefusedException(CommandReply reply)
            : base(reply.Code, reply.Message)
        {
            Reason = reply.Reason;
            Tick = reply.Tick;
        }

        /// <summary>The name of the enum member that the rules gave, such as <c>NOT_YOUR_TURN</c>.</summary>
        public string Reason { get; }

        /// <summary>The tick on which the rules had the command.</summary>
        public long Tick { get; }
    }
}
